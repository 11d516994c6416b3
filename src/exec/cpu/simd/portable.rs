//! Vectors as arrays, for any processor.

use std::array::from_fn;

use bytemuck::cast;

use super::Simd;

#[derive(Clone, Copy, Debug)]
pub(in crate::exec::cpu) struct Portable;

/// Defines methods of two vectors from an expression for one lane.
macro_rules! lanewise {
    ($lanes:ty: $($method:ident($a:ident, $b:ident) => $lane:expr,)*) => {$(
        #[inline(always)]
        fn $method(self, a: [i32; 4], b: [i32; 4]) -> [i32; 4] {
            let (a, b): ($lanes, $lanes) = (cast(a), cast(b));
            cast::<$lanes, _>(from_fn(|i| {
                let ($a, $b) = (a[i], b[i]);
                $lane
            }))
        }
    )*};
}

impl Simd for Portable {
    type Vector = [i32; 4];
    const LANES: usize = 4;
    const STRIP_VECTORS: usize = 2;
    const IS_TUNED: bool = false;

    #[inline(never)]
    fn enable<R>(self, f: impl FnOnce() -> R) -> R {
        f()
    }

    #[inline(always)]
    fn splat(self, x: i32) -> [i32; 4] {
        [x; 4]
    }

    #[inline(always)]
    fn splat_i64(self, x: i64) -> [i32; 4] {
        cast([x; 2])
    }

    #[inline(always)]
    fn widen_i8(self, bytes: &[i8]) -> [i32; 4] {
        from_fn(|i| bytes[i].into())
    }

    #[inline(always)]
    fn zip(self, a: [i32; 4], b: [i32; 4]) -> [[i32; 4]; 2] {
        [[a[0], b[0], a[1], b[1]], [a[2], b[2], a[3], b[3]]]
    }

    lanewise! { [i32; 4]:
        add(a, b) => a.wrapping_add(b),
        sub(a, b) => a.wrapping_sub(b),
        mul_low(a, b) => a.wrapping_mul(b),
        mul_high(a, b) => ((i64::from(a) * i64::from(b)) >> 32) as i32,
        min(a, b) => a.min(b),
        max(a, b) => a.max(b),
        and(a, b) => a & b,
        or(a, b) => a | b,
        xor(a, b) => a ^ b,
        shift_left(a, count) => a << count,
        shift_right(a, count) => a >> count,
        shift_right_unsigned(a, count) => (a as u32 >> count) as i32,
    }
    lanewise! { [f32; 4]:
        add_f32(a, b) => a + b,
        sub_f32(a, b) => a - b,
        mul_f32(a, b) => a * b,
    }
    lanewise! { [f64; 2]:
        add_f64(a, b) => a + b,
        mul_f64(a, b) => a * b,
    }

    #[inline(always)]
    fn dot_i16(self, sum: [i32; 4], a: [i32; 4], b: [i32; 4]) -> [i32; 4] {
        let (a, b): ([i16; 8], [i16; 8]) = (cast(a), cast(b));
        let products: [i32; 8] = from_fn(|i| i32::from(a[i]) * i32::from(b[i]));
        self.add(sum, from_fn(|i| products[2 * i].wrapping_add(products[2 * i + 1])))
    }
}
