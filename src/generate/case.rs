//! The list of test cases, and how each one is made.

use std::sync::Arc;

use super::TestGraph;
use super::breaking::{broken, custom, least};
use super::graph_request::GraphRequest;
use super::purpose::Purpose;
use super::random_graph;
use super::request::{NodeRequest, combinations};
use super::rng::Random;
use super::test_node::TestNode;
use super::unknown_sizes;
use super::values::is_varied;
use crate::error::{Error, FaultKind, Result};
use crate::exec::Options;
use crate::graph::Requirements;
use crate::ops::custom::builtin::{NUMBERS, ONLY_MOVED};
use crate::ops::spec::Rule;
use crate::ops::{Feature, Features, Op, Selection, Version};
use crate::tensor::{DType, Tensor};

/// A test that is yet to be made. Its name is its folder within a suite.
#[derive(Clone, Debug)]
pub(super) struct Case {
    pub name: String,
    pub kind: CaseKind,
}

#[derive(Clone, Debug)]
pub(super) enum CaseKind {
    /// A valid node.
    Valid(NodeRequest),
    /// A node that breaks the rule, with the first of these types that can.
    Broken(Rule, Vec<NodeRequest>),
    /// A node that only the 1.1 draft allows, in a graph that is stamped 1.0.
    Relaxed(NodeRequest),
    /// The random graph of this number.
    Random(usize, Arc<GraphRequest>),
    /// A part of a user's network.
    Part(Arc<TestGraph>),
}

pub(super) struct Test {
    pub test_graph: TestGraph,
    /// What an implementation must have. For a broken rule, it is what the unbroken node needs.
    pub requirements: Requirements,
    /// The reference's outputs, if the graph is valid.
    pub outputs: Option<Vec<Tensor>>,
}

impl Test {
    fn of_valid(test_graph: TestGraph, options: &Options) -> Result<Self> {
        let outputs = Some(test_graph.run(options)?);
        Ok(Self { requirements: test_graph.requirements()?, test_graph, outputs })
    }

    /// Whether the filters choose it.
    pub fn is_selected(&self, selection: &Selection) -> bool {
        let Selection { ops, profiles, extensions, .. } = selection;
        let graph = &self.test_graph.graph;
        let mut nodes = graph.blocks().iter().flat_map(|block| &block.nodes);
        let needed = self.requirements.extensions;
        let has_extensions = match needed.is_empty() {
            true => extensions.contains(&None),
            false => needed.iter().all(|extension| extensions.contains(&Some(extension))),
        };
        // A test that needs both profiles is for an implementation that has both.
        let has_profiles =
            self.requirements.profiles.iter().all(|profile| profiles.contains(&profile));
        (ops.is_empty() || nodes.any(|node| ops.contains(&node.op)))
            && (profiles.is_empty() || has_profiles)
            && (extensions.is_empty() || has_extensions)
            && !graph.is_excluded_by(selection)
    }

    /// The profiles that the test is for.
    pub fn profiles(&self) -> Features {
        match self.requirements.profiles {
            needed if needed.is_empty() => Features::from_iter([Feature::ProInt, Feature::ProFp]),
            needed => needed,
        }
    }
}

impl Case {
    pub fn new(op: Op, name: String, kind: CaseKind) -> Self {
        let chapter = op.chapter().replace([' ', '/'], "_");
        let op = op.name().to_ascii_lowercase();
        Self { name: format!("{chapter}/{op}/{name}"), kind }
    }

    fn of(request: NodeRequest) -> Self {
        let name = format!("{}_{}{}", request.label(), request.purpose.name(), request.variant);
        Self::new(request.op, name, CaseKind::Valid(request))
    }

    /// The valid tests of an operator.
    pub fn valid(op: Op, version: Version) -> Vec<Self> {
        if op == Op::Custom {
            let purposes = [
                (Purpose::Least, 1),
                (Purpose::Plain, 5),
                (Purpose::Tail, 1),
                (Purpose::Large, 1),
                (Purpose::Special, 1),
            ];
            let purposes = purposes
                .into_iter()
                .flat_map(|(purpose, count)| (0..count).map(move |variant| (purpose, variant)));
            let requests =
                custom::OPERATORS.iter().flat_map(|(name, _)| custom_requests(name, version));
            let with_purposes = |request: NodeRequest| {
                purposes.clone().map(move |(purpose, variant)| NodeRequest {
                    purpose,
                    variant,
                    ..request.clone()
                })
            };
            return requests.flat_map(with_purposes).map(Self::of).collect();
        }
        let all = combinations(op, version);
        // Each profile has one leading type combination, fp32 if possible, which gets the full set
        // of tests. So an implementation of either profile alone sees every kind of test.
        let leaders = [Feature::ProInt, Feature::ProFp].map(|profile| {
            let fits = |needs: &Features| needs.contains(profile);
            let fp32 = all
                .iter()
                .position(|(t, needs)| fits(needs) && t.iter().all(|t| *t == Some(DType::Fp32)));
            fp32.or(all.iter().position(|(_, needs)| fits(needs)))
        });
        let mut cases = Vec::new();
        for (position, (types, _)) in all.iter().enumerate() {
            // The draft's dot products have hundreds of mixed-precision combinations. After the
            // first 16, each gets only one plain variant and one data set, in rotation.
            let is_mixed = op.kind().is_dot_product() && position >= 16;
            for purpose in Purpose::VALID {
                let count = purpose.variants(op, types, leaders.contains(&Some(position)));
                let is_own = |variant: &usize| {
                    !is_mixed
                        || matches!(purpose, Purpose::Plain | Purpose::Set)
                            && *variant == position % count
                };
                for variant in (0..count).filter(is_own) {
                    cases.push(Self::of(NodeRequest::new(op, types, version, purpose, variant)));
                }
            }
        }
        cases
    }

    /// For each rule of an operator, a test in each profile, and two more with other unsupported types.
    /// Some of them cannot be made.
    pub fn broken(op: Op, version: Version) -> Vec<Self> {
        if op == Op::Custom {
            let own = custom::OPERATORS
                .iter()
                .flat_map(|&(name, rules)| rules.iter().map(move |&rule| (name, rule)));
            let shared = op.operator().all_rules().into_iter().map(|rule| ("stack", rule));
            let case = |(name, rule): (_, Rule)| {
                let kind = CaseKind::Broken(rule, custom_requests(name, version));
                Self::new(op, format!("custom_breaks_{}", rule.name), kind)
            };
            return own.chain(shared).map(case).collect();
        }
        let mut all = combinations(op, version);
        all.sort_by_key(|(_, needs)| needs.extensions().iter().count());
        let mut cases = Vec::new();
        for (profile, suffix) in [(Feature::ProInt, "int"), (Feature::ProFp, "fp")] {
            // What both profiles have is tested once.
            let own = all.iter().filter(|(_, needs)| needs.iter().next() == Some(profile));
            let requests: Vec<_> = own
                .map(|(types, _)| NodeRequest::new(op, types, version, Purpose::Least, 0))
                .collect();
            for rule in op.operator().all_rules().into_iter().filter(|_| !requests.is_empty()) {
                let name =
                    format!("{}_breaks_{}_{suffix}", op.name().to_ascii_lowercase(), rule.name);
                cases.push(Self::new(op, name, CaseKind::Broken(rule, requests.clone())));
            }
        }
        let is_of_types = |case: &&Self| matches!(&case.kind, CaseKind::Broken(rule, _) if rule.name == "supported_types");
        if let Some(Self { name, kind: CaseKind::Broken(rule, requests) }) =
            cases.iter().find(is_of_types).cloned()
        {
            for (variant, suffix) in [(1, "wide"), (2, "narrow")] {
                let requests = requests.iter().map(|own| NodeRequest { variant, ..own.clone() });
                cases.push(Self {
                    name: format!("{name}_{suffix}"),
                    kind: CaseKind::Broken(rule, requests.collect()),
                });
            }
        }
        cases
    }

    /// Tests of a 1.0 operator, using only types that 1.0 has, in a way that only the draft allows.
    /// For a node that 1.0 turns out to allow too, `make` returns `None`.
    pub fn relaxed(op: Op) -> Vec<Self> {
        let released = combinations(op, Version::V1_0);
        let all: Vec<_> =
            combinations(Op::Const, Version::V1_0).into_iter().map(|(t, _)| t[0]).collect();
        let mut cases = Vec::new();
        for (types, _) in combinations(op, Version::V1_1) {
            let purposes: &[Purpose] = match released.iter().position(|known| known.0 == types) {
                _ if released.is_empty() || !types.iter().all(|dtype| all.contains(dtype)) => &[],
                None => &[Purpose::Plain],
                // 1.0 has these types, but for these purposes the recipes use shapes or attributes
                // of the draft.
                Some(_) if matches!(op, Op::MatMul | Op::Cast) => &[Purpose::Tail, Purpose::Deep],
                Some(_) => &[],
            };
            cases.extend(purposes.iter().map(|&purpose| {
                let request = NodeRequest::new(op, &types, Version::V1_1, purpose, 0);
                let name = format!("{}_{}_needs_draft", request.label(), purpose.name());
                Self::new(op, name, CaseKind::Relaxed(request))
            }));
        }
        cases
    }

    pub fn random(number: usize, request: &Arc<GraphRequest>) -> Self {
        Self {
            name: format!("graphs/graph_{number:06}"),
            kind: CaseKind::Random(number, Arc::clone(request)),
        }
    }

    /// The operator under test.
    pub fn op(&self) -> Option<Op> {
        match &self.kind {
            CaseKind::Valid(request) | CaseKind::Relaxed(request) => Some(request.op),
            CaseKind::Broken(_, requests) => Some(requests[0].op),
            CaseKind::Random(..) | CaseKind::Part(_) => None,
        }
    }

    pub fn expected_fault(&self) -> Option<FaultKind> {
        match &self.kind {
            CaseKind::Broken(rule, _) => Some(rule.verdict()),
            CaseKind::Relaxed(_) => Some(FaultKind::Illegal),
            CaseKind::Valid(_) | CaseKind::Random(..) | CaseKind::Part(_) => None,
        }
    }

    /// The test, or `None` if no node of its types can break its rule, or no graph meets the request.
    pub fn make(&self, seed: u64, options: &Options) -> Result<Option<Test>> {
        let rng = &mut Random::new(seed, &self.name);
        match &self.kind {
            CaseKind::Valid(request) if request.purpose == Purpose::Unknown => {
                // Every variant draws the same graph.
                let rng = &mut Random::new(seed, self.name.trim_end_matches(char::is_numeric));
                let known = valid(&NodeRequest { variant: 0, ..request.clone() }, rng, options)?;
                let tests = unknown_sizes::at_two_sizes(known.test_graph, rng, options);
                Test::of_valid(tests[request.variant].clone(), options).map(Some)
            }
            CaseKind::Valid(request) => valid(request, rng, options).map(Some),
            CaseKind::Broken(rule, requests) => {
                let found = requests
                    .iter()
                    .find_map(|request| Some((request, broken(request, *rule, rng)?)));
                let Some((request, test_graph)) = found else { return Ok(None) };
                let unbroken = least(request, rng).ok_or_else(|| no_recipe(request))?.load()?;
                Ok(Some(Test { test_graph, requirements: unbroken.requirements()?, outputs: None }))
            }
            CaseKind::Relaxed(request) => {
                let node = request.make(rng).ok_or_else(|| no_recipe(request))?;
                let requirements = node.load()?.requirements()?;
                let test_graph = TestNode { version: Version::V1_0, ..node }.load()?;
                let test = Test { test_graph, requirements, outputs: None };
                Ok((requirements.version != Version::V1_0).then_some(test))
            }
            CaseKind::Random(number, request) => {
                let test_graph = random_graph::graph(*number, request, rng, options)?;
                test_graph.map(|test_graph| Test::of_valid(test_graph, options)).transpose()
            }
            CaseKind::Part(part) => Test::of_valid(TestGraph::clone(part), options).map(Some),
        }
    }
}

/// The least node of a built-in custom operator, in each of its types.
fn custom_requests(custom: &'static str, version: Version) -> Vec<NodeRequest> {
    let types = NUMBERS.iter().chain(if custom == "range" { &[] } else { ONLY_MOVED });
    let request =
        |&dtype| NodeRequest::new(Op::Custom, &vec![Some(dtype)], version, Purpose::Least, 0);
    types.map(|dtype| NodeRequest { custom, ..request(dtype) }).collect()
}

fn no_recipe(request: &NodeRequest) -> Error {
    Error::Unsupported(format!("no test of {} can be made", request.op))
}

/// Makes a valid test. If its output is nearly constant, and so would hide a wrong result, it draws
/// new data, a few times at most.
fn valid(request: &NodeRequest, rng: &mut Random, options: &Options) -> Result<Test> {
    const DRAWS: usize = 8;
    let mut draw = || {
        let test_graph = request.make(rng).ok_or_else(|| no_recipe(request))?.load_valid()?;
        let outputs = test_graph.run(options)?;
        Ok::<_, Error>((test_graph, outputs))
    };
    let is_uniform = matches!(request.purpose, Purpose::Set | Purpose::Neutral)
        || request.purpose == Purpose::Folded && request.variant == 2;
    let (mut test_graph, mut outputs) = draw()?;
    for _ in 1..DRAWS {
        if is_uniform || outputs.first().is_none_or(|output| is_varied(output, &request.types)) {
            break;
        }
        (test_graph, outputs) = draw()?;
    }
    Ok(Test { requirements: test_graph.requirements()?, test_graph, outputs: Some(outputs) })
}
