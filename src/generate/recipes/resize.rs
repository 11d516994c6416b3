//! RESIZE.

use crate::generate::maker::NodeMaker;
use crate::generate::purpose::Purpose;
use crate::generate::values::Domain;
use crate::ops::{Level, ResizeMode};

pub(super) fn resize(maker: &mut NodeMaker) -> Option<()> {
    let chosen = match maker.purpose {
        Purpose::Least => vec![1, 1, 1, 1],
        Purpose::Limit | Purpose::Beyond => vec![1, 3, 2, 1],
        Purpose::Large => vec![1, 67, 65, 16],
        Purpose::Special => vec![1, 3, 4, 40],
        Purpose::Layer => maker
            .row(&[[1, 8, 8, 16], [1, 7, 7, 32], [1, 16, 16, 3], [1, 4, 4, 64], [1, 1, 1, 32]])
            .to_vec(),
        Purpose::Tall => vec![1, 8000, 1, 1],
        _ => {
            vec![maker.rng.size(1..=2), maker.rng.size(3..=8), maker.rng.size(3..=8), maker.size()]
        }
    };
    let shape = maker.given_or(4..=4, chosen)?;
    let dtype = maker.dtype();
    let out_type = maker.named("out_t")?;
    let is_nearest = match dtype.is_float() {
        true => maker.unit() > 1 || maker.cycle(&[true, false]),
        false => dtype == out_type,
    };
    maker.node.attributes.mode =
        Some(if is_nearest { ResizeMode::Nearest } else { ResizeMode::Bilinear });
    maker.operand(&shape, &Domain::ANY);
    let [y, x] = [1, 2].map(|axis| sampling(maker, shape[axis] as i64, axis));
    maker.entries(&[y[0], y[1], x[0], x[1]]);
    maker.entries(&[y[2], x[2]]);
    maker.entries(&[y[3], x[3]]);
    Some(())
}

/// The numerator, denominator, offset and border for an axis of this size.
fn sampling(maker: &mut NodeMaker, size: i64, axis: usize) -> [i64; 4] {
    match (maker.purpose, maker.limit(Level::EightK.max().scale as usize)) {
        (_, Some(most)) if axis == 1 => return [most as i64, 1, 0, 0],
        (Purpose::Least, _) | (_, Some(_)) => return [1, 1, 0, 0],
        (Purpose::Tall, _) if axis == 1 => return [4, 2, -1, 1],
        (Purpose::Tall, _) => return [1, 1, 0, 0],
        // Scaling by 2 and by 4 between the pixels' centres, by 2 from their corners, by 2 with the
        // image's corners aligned, and halving.
        (Purpose::Layer, _) => {
            let halved = if size % 2 == 0 { [2, 4, 1, -1] } else { [2, 1, 0, 0] };
            // A 16-bit float cannot hold those weights closely enough for the error bound.
            let is_narrow = maker.dtype().is_float() && maker.dtype().bits() <= 16;
            let aligned =
                if size > 1 && !is_narrow { [2 * size - 1, size - 1, 0, 0] } else { [2, 1, 0, 1] };
            return [[4, 2, -1, 1], [8, 2, -3, 3], [2, 1, 0, 1], aligned, halved]
                [maker.variant / 2 % 5];
        }
        (Purpose::Large, _) => return [4, 3, -1, (3 - (4 * size - 3) % 3) % 3],
        _ => {}
    }
    loop {
        // Even numerators put some samples halfway between two inputs. 16-bit floats get only
        // powers of two: with other numerators, rounding the weights would exceed the error bound.
        let is_narrow = maker.dtype().is_float() && maker.dtype().bits() <= 16;
        let n =
            maker.rng.pick(if is_narrow { &[2, 4, 8][..] } else { &[2, 2, 3, 4, 6, 7, 64, 2048] });
        // The largest numerator makes the largest integer sums.
        let n = if maker.purpose == Purpose::Special { 2048 } else { n };
        let d = maker.rng.int((n + 2) / 3..=2 * n);
        let (offset, border) = (maker.rng.int(-n..=n), maker.rng.int(-n..=n - 1));
        let span = (size - 1) * n - offset + border;
        let border = border - span.rem_euclid(d);
        if span >= 0 {
            return [n, d, offset, border];
        }
    }
}
