//! Finding the nodes that show a fault, by running parts of the graph as they are.

use super::Runner;
use super::parts::Tensors;
use super::symptom::FailingCase;
use crate::error::Result;

/// Narrows `best` to the shortest run of neighbouring nodes that still shows its fault, in about
/// twice the logarithm of their number of runs. The parts' inputs come from `known`.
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

/// The least count from 1 to `all` for which `shows` holds, given that it does for `all`. The last
/// call that holds is for that count.
fn fewest(all: usize, mut shows: impl FnMut(usize) -> Result<bool>) -> Result<usize> {
    let (mut too_few, mut enough) = (0, all);
    while enough - too_few > 1 {
        let middle = too_few.midpoint(enough);
        *if shows(middle)? { &mut enough } else { &mut too_few } = middle;
    }
    Ok(enough)
}
