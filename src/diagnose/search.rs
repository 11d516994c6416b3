//! Finding the nodes that show a fault, by running parts of the graph as they are.

use super::Runner;
use super::parts::Tensors;
use super::symptom::FailingCase;
use crate::error::Result;

/// Narrows `best` to the shortest sequence of consecutive nodes that still shows its fault. One
/// binary search finds the end and another the start, so `n` nodes take about `2 * log2(n)` runs.
/// The parts' inputs come from `known`.
///
/// If the budget runs out, `best` is the shortest so far.
pub(super) fn narrow(runner: &mut Runner, best: &mut FailingCase, known: &Tensors) -> Result<()> {
    let whole = best.test.clone();
    let nodes = whole.nodes();
    let mut shows = |part: &[usize]| -> Result<bool> {
        let seen =
            best.again(runner, &whole.part(part, known)?, "searching for the faulty nodes")?;
        Ok(seen.map(|seen| *best = seen).is_some())
    };
    let end = fewest(nodes.len(), |count| shows(&nodes[..count]))?;
    fewest(end, |count| shows(&nodes[end - count..end]))?;
    Ok(())
}

/// Finds by bisection the least count from 1 to `all` for which `shows` holds, assuming that it
/// holds for `all`. The last call that returns true is for that count, which `narrow` relies on.
fn fewest(all: usize, mut shows: impl FnMut(usize) -> Result<bool>) -> Result<usize> {
    let (mut too_few, mut enough) = (0, all);
    while enough - too_few > 1 {
        let middle = too_few.midpoint(enough);
        *if shows(middle)? { &mut enough } else { &mut too_few } = middle;
    }
    Ok(enough)
}
