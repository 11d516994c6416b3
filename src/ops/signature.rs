//! The rules that every operator's tables of arguments and types imply.

use super::spec::types::{ABSENT, BS32, Combination, TypeRow, TypeSet, members, set};
use super::spec::{
    Argument, ArgumentType, Checked, Dim, Dims, Operand, Operands, Operator, Rule, dims, ensure,
};
use crate::tensor::{BLOCK_SIZE, DType, element_count};

pub(crate) const INPUT_COUNT: Rule = Rule::error_if("input_count");
pub(crate) const OUTPUT_COUNT: Rule = Rule::error_if("output_count");
pub(crate) const TYPES: Rule = Rule::error_if("supported_types");
pub(crate) const INPUT_RANK: Rule = Rule::error_if("input_rank");
pub(crate) const INPUT_SHAPE: Rule = Rule::error_if("input_shape");
pub(crate) const OUTPUT_SHAPE: Rule = Rule::error_if("output_shape");
/// A `LEVEL_CHECK` too, but the tables of arguments make a higher rank illegal first.
pub(crate) const MAX_RANK: Rule = Rule::error_if("max_rank");
pub(crate) const WHOLE_BLOCKS: Rule = Rule::error_if("whole_blocks");
pub(crate) const DIMENSION_POSITIVE: Rule = Rule::require("dimension_positive");
pub(crate) const MAX_SIZE: Rule = Rule::level_check("max_tensor_size");
pub(crate) const MAX_LIST_SIZE: Rule = Rule::level_check("max_tensor_list_size");

/// An operand with the argument that it is for, and its position in that argument's list.
type Assigned<'a> = (&'static Argument, usize, &'a Operand<'a>);

fn assign<'a>(
    arguments: &'static [Argument],
    operands: &'a [Operand<'a>],
) -> impl Iterator<Item = Assigned<'a>> {
    let assigned = Argument::assign(arguments, operands.len()).into_iter().flatten();
    assigned.zip(operands).map(|((argument, position), operand)| (argument, position, operand))
}

impl Operator {
    /// Every rule of the operator: those that its tables imply, then its own.
    pub(crate) fn all_rules(&self) -> Vec<Rule> {
        let arguments = || self.inputs.iter().chain(self.outputs);
        let is_tensor = |a: &Argument| a.dtype != ArgumentType::Fixed(DType::Shape);
        let is_long_list = |a: &Argument| a.is_list && a.dtype != ArgumentType::ValuesAndScales;
        let counted = |side: &[Argument]| !matches!(side, [only] if only.is_list);
        let has_tensors = arguments().any(is_tensor);
        let named_dims = self.inputs.iter().flat_map(|argument| match argument.dims {
            Dims::Named(names) => names,
            Dims::MinRank(_) => &[],
        });
        let is_constrained = |name: &&str| {
            name.parse::<usize>().is_ok() || named_dims.clone().filter(|n| *n == name).count() > 1
        };
        let has_blocks = self.types.iter().flat_map(|row| row.sets).any(|types| types & BS32 != 0);
        let implied = [
            (INPUT_COUNT, counted(self.inputs)),
            (OUTPUT_COUNT, counted(self.outputs)),
            (TYPES, true),
            (MAX_RANK, has_tensors),
            (INPUT_RANK, self.inputs.iter().any(|a| is_tensor(a) && a.dims != Dims::MinRank(0))),
            (INPUT_SHAPE, named_dims.clone().any(is_constrained)),
            (
                WHOLE_BLOCKS,
                has_blocks || arguments().any(|a| a.is_list && a.dtype == ArgumentType::Any),
            ),
            (OUTPUT_SHAPE, !self.outputs.is_empty()),
            (DIMENSION_POSITIVE, has_tensors),
            (MAX_SIZE, has_tensors),
            (MAX_LIST_SIZE, arguments().any(is_long_list)),
        ];
        let implied = implied.into_iter().filter_map(|(rule, applies)| applies.then_some(rule));
        let implied = implied.filter(|rule| !self.spared.contains(rule));
        implied.chain(self.rules.iter().copied().flatten().copied()).collect()
    }

    fn assigned<'a>(&self, node: &'a Operands<'a>) -> impl Iterator<Item = Assigned<'a>> {
        assign(self.inputs, &node.inputs).chain(assign(self.outputs, &node.outputs))
    }

    pub(super) fn check_counts(&self, node: &Operands) -> Checked {
        for (rule, side, arguments, count) in [
            (INPUT_COUNT, "inputs", self.inputs, node.inputs.len()),
            (OUTPUT_COUNT, "outputs", self.outputs, node.outputs.len()),
        ] {
            ensure!(
                rule,
                Argument::assign(arguments, count).is_some(),
                "it has {count} {side}, but they are ({})",
                arguments.iter().map(|argument| argument.name).collect::<Vec<_>>().join(", ")
            );
        }
        Ok(())
    }

    /// The type rows that the node matches, oldest first, each with the node's combination.
    pub(crate) fn matching_rows(&self, node: &Operands) -> Checked<Vec<(&TypeRow, Combination)>> {
        let bound = self.bind_types(node)?;
        let matches = |row: &&TypeRow| row.sets.iter().zip(&bound).all(|(row, own)| row & own != 0);
        let rows: Vec<_> = (self.types.iter().filter(matches))
            .map(|row| {
                let shared = row.sets.iter().zip(&bound).map(|(row, own)| row & own);
                (row, shared.filter_map(|types| members(types).next()).collect())
            })
            .collect();
        ensure!(TYPES, !rows.is_empty(), "it does not support {}", self.describe(&bound));
        Ok(rows)
    }

    /// The type that the operands give each type name; the set of all types if none does.
    fn bind_types(&self, node: &Operands) -> Checked<Vec<TypeSet>> {
        let column = |name| self.type_names.iter().position(|&known| known == name);
        let mut bound = vec![TypeSet::MAX; self.type_names.len()];
        if let Some(column) = column("acc_type") {
            bound[column] = node.attributes.acc_type.map_or(ABSENT, set);
        }
        for (argument, position, &Operand { dtype, .. }) in self.assigned(node) {
            let allowed = match argument.dtype {
                ArgumentType::Fixed(fixed) => set(fixed),
                ArgumentType::Any => {
                    !set(DType::Shape) & !set(DType::Fp64) & !set(DType::BlockFp64)
                }
                ArgumentType::ZeroPoint(name) => match column(name).map(|column| bound[column]) {
                    Some(TypeSet::MAX) | None => TypeSet::MAX,
                    Some(types) if types & BS32 != 0 => set(DType::Fp32),
                    Some(types) => types,
                },
                ArgumentType::Named(_) | ArgumentType::ValuesAndScales => TypeSet::MAX,
            };
            let name = match argument.dtype {
                ArgumentType::Named(name) => Some(name),
                ArgumentType::ZeroPoint(name) if allowed == TypeSet::MAX => Some(name),
                ArgumentType::ValuesAndScales if position == 0 => Some("in_out_t"),
                ArgumentType::ValuesAndScales => Some("scale_t"),
                _ => None,
            };
            let mut unnamed = allowed;
            let allowed = name.and_then(column).map_or(&mut unnamed, |column| &mut bound[column]);
            ensure!(TYPES, *allowed & set(dtype) != 0, "{} is {dtype}, {}", argument.name, {
                match (allowed.count_ones(), members(*allowed).next()) {
                    (1, Some(Some(needed))) => format!("but must be {needed}"),
                    _ => "which is no type of a tensor".to_owned(),
                }
            });
            *allowed = set(dtype);
        }
        if let Some(column) = column("scale_t").filter(|&column| bound[column] == TypeSet::MAX) {
            bound[column] = ABSENT;
        }
        Ok(bound)
    }

    fn describe(&self, bound: &[TypeSet]) -> String {
        let given = self.type_names.iter().zip(bound).filter(|(_, types)| types.count_ones() == 1);
        let pairs = given.map(|(name, &types)| {
            format!("{name} = {}", members(types).flatten().next().map_or("none", DType::name))
        });
        pairs.collect::<Vec<_>>().join(", ")
    }

    /// Checks the ranks and dimensions that are known against the table of arguments.
    pub(super) fn check_dims(&self, node: &Operands) -> Checked {
        let (level, max_rank) = (node.level, node.level.max().rank);
        for (&Argument { name, .. }, _, &Operand { dtype, shape, .. }) in self.assigned(node) {
            let rank = shape.rank().unwrap_or(0);
            ensure!(
                TYPES,
                dtype != DType::Shape || shape.rank() == Some(1),
                "{name} is no list of sizes"
            );
            ensure!(
                MAX_RANK,
                rank <= max_rank,
                "{name} has rank {rank}; level {level} allows {max_rank}"
            );
            if let (Some(shape), Some(_)) = (shape.as_static(), dtype.block_values()) {
                check_whole_blocks(name, shape)?;
            }
        }
        let mut sizes: Vec<(&str, usize, &str)> = Vec::new();
        for (argument, _, &Operand { shape, .. }) in assign(self.inputs, &node.inputs) {
            let (name, Some(rank)) = (argument.name, shape.rank()) else { continue };
            let names = match argument.dims {
                Dims::MinRank(least) => {
                    ensure!(
                        INPUT_RANK,
                        rank >= least,
                        "{name} has rank {rank}, not {least} or more"
                    );
                    continue;
                }
                Dims::Named(names) => names,
            };
            let form = || names.join(", ");
            ensure!(INPUT_RANK, rank == names.len(), "{name} has shape {shape}, not [{}]", form());
            for (&dim, &size) in names.iter().zip(shape.as_static().unwrap_or(&[])) {
                if let Ok(fixed) = dim.parse::<usize>() {
                    ensure!(
                        INPUT_SHAPE,
                        size == fixed,
                        "{name} has shape {shape}, not [{}]",
                        form()
                    );
                } else if let Some(&(_, first, owner)) = sizes.iter().find(|known| known.0 == dim) {
                    ensure!(
                        INPUT_SHAPE,
                        size == first,
                        "{dim} is {first} in {owner}, but {size} in {name} {shape}"
                    );
                } else {
                    sizes.push((dim, size, name));
                }
            }
        }
        Ok(())
    }

    /// Checks the shapes that the operator derived against those declared, and gives them.
    pub(super) fn check_outputs(
        &self,
        node: &Operands,
        derived: &[Vec<Dim>],
    ) -> Checked<Vec<Vec<usize>>> {
        let check = |((argument, _, declared), derived): (Assigned, &Vec<Dim>)| {
            let (name, shape) = (argument.name, declared.shape);
            let sizes: Vec<usize> = derived.iter().map_while(|&dim| dim.try_into().ok()).collect();
            ensure!(
                OUTPUT_SHAPE,
                dims(&sizes) == *derived && shape.admits(&sizes),
                "{name} has shape {shape}, but the inputs make it {derived:?}"
            );
            let (level, rank) = (node.level, sizes.len());
            ensure!(
                MAX_RANK,
                rank <= level.max().rank,
                "{name} has rank {rank}, too high for level {level}"
            );
            if declared.dtype.block_values().is_some() {
                check_whole_blocks(name, &sizes)?;
            }
            Ok(sizes)
        };
        assign(self.outputs, &node.outputs).zip(derived).map(check).collect()
    }

    /// Checks that every tensor has elements, and that tensors and lists fit the level.
    pub(super) fn require_sizes(&self, node: &Operands) -> Checked {
        let (level, max) = (node.level, node.level.max());
        for (&Argument { name, .. }, position, operand) in self.assigned(node) {
            let most = max.tensor_list_size;
            ensure!(
                MAX_LIST_SIZE,
                position < most,
                "{name} is longer than the {most} of level {level}"
            );
            let Some(shape) = operand.shape.as_static().filter(|_| operand.dtype != DType::Shape)
            else {
                continue;
            };
            ensure!(
                DIMENSION_POSITIVE,
                !shape.contains(&0),
                "{name} has shape {shape:?}, with no elements"
            );
            let bytes =
                element_count(shape).saturating_mul(operand.dtype.bits().div_ceil(8) as usize);
            ensure!(
                MAX_SIZE,
                (bytes as u64) < 1 << max.log2_size,
                "{name} is {}{shape:?}, but level {level} allows less than 2^{} bytes",
                operand.dtype,
                max.log2_size
            );
        }
        Ok(())
    }
}

pub(super) fn check_whole_blocks(name: &str, shape: &[usize]) -> Checked {
    ensure!(
        WHOLE_BLOCKS,
        shape.last().is_some_and(|last| last.is_multiple_of(BLOCK_SIZE)),
        "{name} has shape {shape:?}, whose last dimension is no multiple of the block size {BLOCK_SIZE}"
    );
    Ok(())
}
