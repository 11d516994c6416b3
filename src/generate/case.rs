//! The tests that there are, and making one of them.

use super::aim::Aim;
use super::breaking::{broken, custom, least};
use super::dice::Dice;
use super::maker::Order;
use super::random;
use super::sketch::{Loaded, Sketch};
use crate::error::{Error, FaultKind, Result};
use crate::exec::Options;
use crate::graph::Requirements;
use crate::ops::custom::builtin::{NUMBERS, ONLY_MOVED};
use crate::ops::spec::Rule;
use crate::ops::spec::types::Combination;
use crate::ops::{Feature, Features, Op, Version};
use crate::tensor::{DType, Tensor};

/// A test that is yet to be made. Its name is its folder within a suite.
#[derive(Clone, Debug)]
pub(super) struct Case {
    pub name: String,
    pub subject: Subject,
}

#[derive(Clone, Debug)]
pub(super) enum Subject {
    /// A valid node.
    Valid(Order),
    /// A node that breaks the rule, with the first of these types that can.
    Broken(Rule, Vec<Order>),
    /// A node of the draft, in a graph that is stamped 1.0.
    Relaxed(Order),
    /// The random graph of this number.
    Random(usize, Version),
}

pub(super) struct Test {
    pub loaded: Loaded,
    /// What an implementation must have. For a broken rule, it is what the unbroken node needs.
    pub requirements: Requirements,
    /// The reference's outputs, if the graph is valid.
    pub outputs: Option<Vec<Tensor>>,
}

impl Test {
    /// The profiles that the test is for.
    pub fn profiles(&self) -> Features {
        match self.requirements.profiles {
            needed if needed.is_empty() => Features::from_iter([Feature::ProInt, Feature::ProFp]),
            needed => needed,
        }
    }
}

/// A version's combinations of types for an operator, each once, with what it needs.
pub(super) fn combinations(op: Op, version: Version) -> Vec<(Combination, Features)> {
    let mut all: Vec<(Combination, Features)> = Vec::new();
    for row in op.operator().types.iter().filter(|row| version.includes(row.since)) {
        for types in row.combinations() {
            if all.iter().all(|known| known.0 != types) {
                let needs = row.needs(&types);
                all.push((types, needs));
            }
        }
    }
    all
}

impl Case {
    fn new(op: Op, name: String, subject: Subject) -> Self {
        let (chapter, op) = (op.chapter().replace([' ', '/'], "_"), op.name().to_ascii_lowercase());
        Self { name: format!("{chapter}/{op}/{name}"), subject }
    }

    fn of(order: Order) -> Self {
        let name = format!("{}_{}{}", order.label(), order.aim.name(), order.variant);
        Self::new(order.op, name, Subject::Valid(order))
    }

    /// The valid tests of an operator.
    pub fn valid(op: Op, version: Version) -> Vec<Self> {
        if op == Op::Custom {
            let aims = [
                (Aim::Least, 1),
                (Aim::Plain, 5),
                (Aim::Tail, 1),
                (Aim::Large, 1),
                (Aim::Special, 1),
            ];
            let aims = aims
                .into_iter()
                .flat_map(|(aim, count)| (0..count).map(move |variant| (aim, variant)));
            let orders =
                custom::OPERATORS.iter().flat_map(|(name, _)| custom_orders(name, version));
            let aimed = |order: Order| {
                aims.clone().map(move |(aim, variant)| Order { aim, variant, ..order.clone() })
            };
            return orders.flat_map(aimed).map(Self::of).collect();
        }
        let all = combinations(op, version);
        // The first of each profile, so that either profile alone gets tests of every kind.
        let leaders = [Feature::ProInt, Feature::ProFp].map(|profile| {
            let fits = |needs: &Features| needs.contains(profile);
            let fp32 = all
                .iter()
                .position(|(t, needs)| fits(needs) && t.iter().all(|t| *t == Some(DType::Fp32)));
            fp32.or(all.iter().position(|(_, needs)| fits(needs)))
        });
        let mut cases = Vec::new();
        for (position, (types, _)) in all.iter().enumerate() {
            // The draft's mixed precision has hundreds of combinations, which share their tests.
            let is_mixed = op.kind().is_dot_product() && position >= 16;
            for aim in Aim::VALID {
                let count = aim.variants(op, types, leaders.contains(&Some(position)));
                let is_own = |variant: &usize| {
                    !is_mixed
                        || matches!(aim, Aim::Plain | Aim::Set) && *variant == position % count
                };
                for variant in (0..count).filter(is_own) {
                    cases.push(Self::of(Order::new(op, types, version, aim, variant)));
                }
            }
        }
        cases
    }

    /// For each rule of an operator, a test in each profile. Some of them cannot be made.
    pub fn broken(op: Op, version: Version) -> Vec<Self> {
        if op == Op::Custom {
            let own = custom::OPERATORS
                .iter()
                .flat_map(|&(name, rules)| rules.iter().map(move |&rule| (name, rule)));
            let shared = op.operator().all_rules().into_iter().map(|rule| ("stack", rule));
            let case = |(name, rule): (_, Rule)| {
                let subject = Subject::Broken(rule, custom_orders(name, version));
                Self::new(op, format!("custom_breaks_{}", rule.name), subject)
            };
            return own.chain(shared).map(case).collect();
        }
        let mut all = combinations(op, version);
        all.sort_by_key(|(_, needs)| needs.extensions().iter().count());
        let mut cases = Vec::new();
        for (profile, suffix) in [(Feature::ProInt, "int"), (Feature::ProFp, "fp")] {
            // What both profiles have is tested once.
            let own = all.iter().filter(|(_, needs)| needs.iter().next() == Some(profile));
            let orders: Vec<_> =
                own.map(|(types, _)| Order::new(op, types, version, Aim::Least, 0)).collect();
            for rule in op.operator().all_rules().into_iter().filter(|_| !orders.is_empty()) {
                let name =
                    format!("{}_breaks_{}_{suffix}", op.name().to_ascii_lowercase(), rule.name);
                cases.push(Self::new(op, name, Subject::Broken(rule, orders.clone())));
            }
        }
        cases
    }

    /// The draft's nodes of a 1.0 operator that have only 1.0's types. Those that 1.0 allows too
    /// cannot be made.
    pub fn relaxed(op: Op) -> Vec<Self> {
        let released = combinations(op, Version::V1_0);
        let all: Vec<_> =
            combinations(Op::Const, Version::V1_0).into_iter().map(|(t, _)| t[0]).collect();
        let mut cases = Vec::new();
        for (types, _) in combinations(op, Version::V1_1) {
            let aims: &[Aim] = match released.iter().position(|known| known.0 == types) {
                _ if released.is_empty() || !types.iter().all(|dtype| all.contains(dtype)) => &[],
                None => &[Aim::Plain],
                // These are where recipes use the draft's shapes and attributes.
                Some(_) if matches!(op, Op::MatMul | Op::Cast) => &[Aim::Tail, Aim::Deep],
                Some(_) => &[],
            };
            cases.extend(aims.iter().map(|&aim| {
                let order = Order::new(op, &types, Version::V1_1, aim, 0);
                let name = format!("{}_{}_needs_draft", order.label(), aim.name());
                Self::new(op, name, Subject::Relaxed(order))
            }));
        }
        cases
    }

    pub fn random(number: usize, version: Version) -> Self {
        Self {
            name: format!("graphs/graph_{number:06}"),
            subject: Subject::Random(number, version),
        }
    }

    /// The operator under test.
    pub fn op(&self) -> Option<Op> {
        match &self.subject {
            Subject::Valid(order) | Subject::Relaxed(order) => Some(order.op),
            Subject::Broken(_, orders) => Some(orders[0].op),
            Subject::Random(..) => None,
        }
    }

    pub fn expected_fault(&self) -> Option<FaultKind> {
        match &self.subject {
            Subject::Broken(rule, _) => Some(rule.verdict()),
            Subject::Relaxed(_) => Some(FaultKind::Illegal),
            Subject::Valid(_) | Subject::Random(..) => None,
        }
    }

    /// The test, or `None` if no node of its types can break its rule.
    pub fn make(&self, seed: u64, options: &Options) -> Result<Option<Test>> {
        let dice = &mut Dice::new(seed, &self.name);
        match &self.subject {
            Subject::Valid(order) => valid(order, dice, options).map(Some),
            Subject::Broken(rule, orders) => {
                let found =
                    orders.iter().find_map(|order| Some((order, broken(order, *rule, dice)?)));
                let Some((order, loaded)) = found else { return Ok(None) };
                let unbroken = least(order, dice).ok_or_else(|| no_recipe(order))?.load()?;
                Ok(Some(Test { loaded, requirements: unbroken.requirements()?, outputs: None }))
            }
            Subject::Relaxed(order) => {
                let sketch = order.make(dice).ok_or_else(|| no_recipe(order))?;
                let requirements = sketch.load()?.requirements()?;
                let loaded = Sketch { version: Version::V1_0, ..sketch }.load()?;
                let test = Test { loaded, requirements, outputs: None };
                Ok((requirements.version != Version::V1_0).then_some(test))
            }
            &Subject::Random(number, version) => {
                let loaded = random::graph(number, version, dice, options)?;
                let outputs = Some(loaded.run(options)?);
                Ok(Some(Test { requirements: loaded.requirements()?, loaded, outputs }))
            }
        }
    }
}

/// The least node of a built-in custom operator, in each of its types.
fn custom_orders(custom: &'static str, version: Version) -> Vec<Order> {
    let types = NUMBERS.iter().chain(if custom == "range" { &[] } else { ONLY_MOVED });
    let order = |&dtype| Order::new(Op::Custom, &vec![Some(dtype)], version, Aim::Least, 0);
    types.map(|dtype| Order { custom, ..order(dtype) }).collect()
}

fn no_recipe(order: &Order) -> Error {
    Error::Unsupported(format!("no test of {} can be made", order.op))
}

/// Draws again, a few times, while the outputs would not show the operator's work.
fn valid(order: &Order, dice: &mut Dice, options: &Options) -> Result<Test> {
    const DRAWS: usize = 8;
    let mut draw = || {
        let loaded = order.make(dice).ok_or_else(|| no_recipe(order))?.load_valid()?;
        let outputs = loaded.run(options)?;
        Ok::<_, Error>((loaded, outputs))
    };
    let is_uniform = matches!(order.aim, Aim::Set | Aim::Neutral)
        || order.aim == Aim::Folded && order.variant == 2;
    let (mut loaded, mut outputs) = draw()?;
    for _ in 1..DRAWS {
        if is_uniform || outputs.first().is_none_or(|output| is_varied(output, &order.types)) {
            break;
        }
        (loaded, outputs) = draw()?;
    }
    Ok(Test { requirements: loaded.requirements()?, loaded, outputs: Some(outputs) })
}

/// Whether a tensor has more values than saturation alone would give it.
pub(super) fn is_varied(tensor: &Tensor, types: &Combination) -> bool {
    let has_bool = types.contains(&Some(DType::Bool)) || tensor.dtype() == DType::Bool;
    let needed = if has_bool { 2 } else { 3 }.min(tensor.len().div_ceil(4));
    let mut seen: Vec<&[u8]> = Vec::new();
    for element in tensor.bytes().chunks(tensor.dtype().width()) {
        if seen.len() < needed && !seen.contains(&element) {
            seen.push(element);
        }
    }
    seen.len() >= needed
}
