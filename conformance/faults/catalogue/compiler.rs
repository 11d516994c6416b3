//! Faults in folding, fusion and the planning of memory.

use super::prelude::*;

pub const FAULTS: &[Fault] = &[
    fault(
        "folded_splat_sub_swaps_its_operands",
        &[Sub],
        |n| n.is_folded(),
        |n| {
            let is_splat = |x: Vec<f64>| x.len() > 1 && x.iter().all(|&other| other == x[0]);
            (is_splat(n.elements(0)) && is_splat(n.elements(1)))
                .then(|| n.with(|_, x| x.swap(0, 1)))?
        },
    ),
    fault(
        "folded_reduce_sum_ignores_its_axis",
        &[ReduceSum],
        |n| n.is_folded() && n.dtype() == Int32,
        |n| {
            let (x, length) = (n.elements(0), n.shape(0)[n.axis()]);
            n.each(|i| x[i * length..][..length].iter().sum())
        },
    ),
    fault(
        "times_one_is_dropped_despite_a_shift",
        &[Mul],
        |n| n.dtype() == Int32 && n.is_constant(1),
        |n| n.elements(1).iter().all(|&x| x == 1.0).then(|| n.binary(|a, _| a))?,
    ),
    fault(
        "times_zero_is_folded_despite_nans",
        &[Mul],
        |n| n.is_float() && n.is_constant(1),
        |n| n.elements(1).iter().all(|&x| x == 0.0).then(|| n.each(|_| 0.0))?,
    ),
    fault(
        "x_minus_x_is_folded_despite_infinities",
        &[Sub],
        |n| n.is_float() && n.inputs[0] == n.inputs[1],
        |n| n.each(|_| 0.0),
    ),
    fault(
        "zero_minus_x_is_folded_to_x",
        &[Sub],
        |n| n.is_constant(0),
        |n| n.elements(0).iter().all(|&x| x == 0.0).then(|| n.binary(|_, b| b))?,
    ),
    fault(
        "two_negates_cancel_despite_zero_points",
        &[Negate],
        |n| n.follows(Negate),
        |n| Some(n.previous()?.operand(0)),
    ),
    fault(
        "two_rescales_are_merged",
        &[Rescale],
        |n| n.follows(Rescale),
        |n| {
            // The merged one does not round or saturate in between.
            let first = n.previous()?;
            let [x, multipliers, shifts, input_zp] =
                [0, 1, 2, 3].map(|input| first.elements(input));
            let scale = |m: &[f64], s: &[f64], i: usize| m[i % m.len()] / s[i % s.len()].exp2();
            let [own_multipliers, own_shifts, middle_zp, output_zp] =
                [1, 2, 3, 4].map(|input| n.elements(input));
            let gap = first.elements(4)[0] - middle_zp[0];
            let is_signed = |a: &tosa_oracle::Attributes| !a.input_unsigned && !a.output_unsigned;
            let merged = |i: usize| {
                ((x[i] - input_zp[0]) * scale(&multipliers, &shifts, i) + gap)
                    * scale(&own_multipliers, &own_shifts, i)
            };
            (is_signed(&first.attributes) && is_signed(&n.attributes))
                .then(|| n.each(|i| saturate(n.out_type(), merged(i).round() + output_zp[0])))?
        },
    ),
    fault(
        "clamp_fused_into_rescale_loses_its_minimum",
        &[Clamp],
        |n| n.follows(Rescale),
        |n| n.with_attributes(|a| a.min_val = limits(n.dtype()).0),
    ),
    fault("fused_clamp_overwrites_a_shared_input", &[Rescale], ALWAYS, |n| {
        let clamp =
            n.block.nodes.iter().find(|node| node.op == Clamp && node.inputs == n.outputs)?;
        n.edit(|_, x| x.clamp(clamp.attributes.min_val, clamp.attributes.max_val))
    }),
    fault("pad_is_merged_into_max_pool", &[MaxPool2d], |n| n.follows(Pad), merge_padding),
    fault(
        "pad_is_merged_despite_the_zero_point",
        &[DepthwiseConv2d],
        |n| n.follows(Pad),
        merge_padding,
    ),
    fault(
        "slice_of_slice_forgets_the_first_start",
        &[Slice],
        |n| n.follows(Slice),
        |n| {
            let input = n.previous()?.operand(0);
            n.with(|_, x| x[0] = input)
        },
    ),
    fault(
        "two_reverses_cancel_on_any_axes",
        &[Reverse],
        |n| n.follows(Reverse),
        |n| Some(n.previous()?.operand(0)),
    ),
    fault(
        "two_pads_share_the_outer_constant",
        &[Pad],
        |n| n.follows(Pad),
        |n| {
            let inner = n.previous()?.with(|_, x| x[2] = n.operand(2))?;
            n.with(|_, x| x[0] = inner)
        },
    ),
    fault(
        "not_greater_becomes_greater_equal",
        &[LogicalNot],
        |n| n.follows(Greater),
        |n| {
            let mut operands = n.previous()?.operands();
            operands.reverse();
            eval(GreaterEqual, n.attributes.clone(), &operands, &[Bool])
        },
    ),
    fault("common_nodes_are_found_without_attributes", &[], ALWAYS, |n| {
        let twin = n.block.nodes[..n.position]
            .iter()
            .find(|node| node.op == n.op && node.inputs == n.inputs)?;
        n.values[twin.outputs[0].index()].clone()
    }),
    fault("elementwise_runs_in_place_on_a_live_tensor", &[], ALWAYS, |n| {
        let works_in_place = |node: &&tosa_oracle::GraphNode| {
            matches!(node.op, Abs | BitwiseNot | Ceil | Floor | Negate)
                && node.inputs[0] == n.inputs[0]
        };
        let earlier = n.block.nodes[..n.position].iter().find(works_in_place)?;
        overwritten(n, 0, n.values[earlier.outputs[0].index()].as_ref()?)
    }),
    fault(
        "reverse_runs_in_place",
        &[Reverse],
        |n| n.writer(n.inputs[0]).is_some() && !n.is_constant(0),
        |n| {
            let x = n.elements(0);
            n.edit(|i, right| {
                if 2 * coordinates(n.out_shape(), i)[n.axis()] >= n.out_shape()[n.axis()] {
                    x[i]
                } else {
                    right
                }
            })
        },
    ),
    fault("loop_updates_its_tensors_in_place", &[WhileLoop], ALWAYS, |n| {
        // The body's later outputs are computed after its first has replaced the first input.
        let (mut list, attributes) = (n.operands(), &n.attributes);
        for _ in 0..1000 {
            if numbers(&n.call(&attributes.cond_graph, &list)?[0]) == [0.0] {
                return Some(list.swap_remove(0));
            }
            list[0] = n.call(&attributes.body_graph, &list)?.swap_remove(0);
            let rest = n.call(&attributes.body_graph, &list)?;
            list.splice(1.., rest.into_iter().skip(1));
        }
        None
    }),
    fault(
        "constant_condition_takes_the_then_branch",
        &[CondIf],
        |n| n.is_constant(0),
        |n| n.call(&n.attributes.then_graph, &n.operands()[1..])?.into_iter().next(),
    ),
    fault(
        "variable_starts_as_zeros",
        &[Identity, VariableRead],
        |n| {
            n.block[n.inputs[0]].variable.is_some()
                && n.writer(n.inputs[0]).is_none_or(|writer| writer.op == Variable)
        },
        |n| n.each(|_| 0.0),
    ),
];
