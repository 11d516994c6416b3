//! RESIZE.

use crate::generate::aim::Aim;
use crate::generate::maker::Maker;
use crate::generate::values::Domain;
use crate::ops::{Level, ResizeMode};

pub(super) fn resize(m: &mut Maker) -> Option<()> {
    let chosen = match m.aim {
        Aim::Least => vec![1, 1, 1, 1],
        Aim::Limit | Aim::Beyond => vec![1, 3, 2, 1],
        Aim::Large => vec![1, 67, 65, 16],
        Aim::Special => vec![1, 3, 4, 40],
        _ => vec![m.dice.size(1..=2), m.dice.size(3..=8), m.dice.size(3..=8), m.size()],
    };
    let shape = m.given_or(4..=4, chosen)?;
    let (dtype, out_type) = (m.dtype(), m.named("out_t")?);
    let is_nearest = match dtype.is_float() {
        true => m.unit() > 1 || m.cycle(&[true, false]),
        false => dtype == out_type,
    };
    m.sketch.attributes.mode =
        Some(if is_nearest { ResizeMode::Nearest } else { ResizeMode::Bilinear });
    m.operand(&shape, &Domain::ANY);
    let [y, x] = [1, 2].map(|axis| sampling(m, shape[axis] as i64, axis));
    m.entries(&[y[0], y[1], x[0], x[1]]);
    m.entries(&[y[2], x[2]]);
    m.entries(&[y[3], x[3]]);
    Some(())
}

/// The numerator, denominator, offset and border for an axis of this size.
fn sampling(m: &mut Maker, size: i64, axis: usize) -> [i64; 4] {
    match (m.aim, m.limit(Level::EightK.max().scale as usize)) {
        (_, Some(most)) if axis == 1 => return [most as i64, 1, 0, 0],
        (Aim::Least, _) | (_, Some(_)) => return [1, 1, 0, 0],
        (Aim::Large, _) => return [4, 3, -1, (3 - (4 * size - 3) % 3) % 3],
        _ => {}
    }
    loop {
        // Even numerators put samples halfway between two inputs. In 16-bit floats the weights of
        // other ones are rounded, by more than the bound allows for.
        let is_narrow = m.dtype().is_float() && m.dtype().bits() <= 16;
        let n = m.dice.pick(if is_narrow { &[2, 4, 8][..] } else { &[2, 2, 3, 4, 6, 7, 64, 2048] });
        // The largest numerator makes the largest integer sums.
        let n = if m.aim == Aim::Special { 2048 } else { n };
        let d = m.dice.int((n + 2) / 3..=2 * n);
        let (offset, border) = (m.dice.int(-n..=n), m.dice.int(-n..=n - 1));
        let span = (size - 1) * n - offset + border;
        let border = border - span.rem_euclid(d);
        if span >= 0 {
            return [n, d, offset, border];
        }
    }
}
