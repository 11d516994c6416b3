//! The operands of the known-answer tests: every pair of some special values, and then random ones.

use std::fmt::Debug;

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

const SPECIAL: usize = 24;
const RANDOM: usize = 448;

/// One work-item's operands, under the names that `self_test.cl` gives them.
pub(super) struct Operands {
    pub a: i64,
    pub b: i64,
    pub x: i32,
    pub y: i32,
    /// Floats whose sums and products are never denormal.
    pub f: f32,
    pub g: f32,
    /// Any floats.
    pub u: f32,
    pub v: f32,
    pub divisor: u32,
}

impl Operands {
    /// The values of those that an expression reads, in words.
    pub fn named_in(&self, expression: &str) -> String {
        let Self { a, b, x, y, f, g, u, v, divisor } = self;
        let all: [(&str, &dyn Debug); 9] = [
            ("a", a),
            ("b", b),
            ("x", x),
            ("y", y),
            ("f", f),
            ("g", g),
            ("u", u),
            ("v", v),
            ("divisor", divisor),
        ];
        let words: Vec<&str> = expression.split(|c: char| !c.is_alphanumeric()).collect();
        let named = all.into_iter().filter(|(name, _)| words.contains(name));
        named.map(|(name, value)| format!("{name} = {value:?}")).collect::<Vec<_>>().join(", ")
    }
}

/// Each of the special values is also taken with the other sign.
const LONGS: [i64; SPECIAL / 2] = [
    0,
    1,
    5,
    63,
    (1 << 31) - 1,
    1 << 32,
    (1 << 32) + (1 << 31),
    (1 << 47) - 1,
    // A conversion that goes through fp64, or through two halves, rounds these twice.
    (1 << 40) + (1 << 16) + 1,
    (1 << 60) + (1 << 36) + 1,
    1 << 62,
    i64::MAX,
];

const INTS: [i32; SPECIAL / 2] =
    [0, 1, 2, 4, 31, 127, 32_767, 65_536, (1 << 24) + 1, (1 << 24) + 3, 1 << 30, i32::MAX];

const NORMALS: [f32; SPECIAL / 2] = [
    0.0,
    0.25,
    0.5,
    1.0,
    1.0 + f32::EPSILON,
    f32::EPSILON / 2.0,
    2.5,
    464.0,
    3e9,
    f32::MAX,
    f32::INFINITY,
    f32::NAN,
];

const FLOATS: [f32; SPECIAL / 2] = [
    0.0,
    f32::from_bits(1),
    f32::from_bits(0x007f_ffff),
    f32::MIN_POSITIVE,
    f32::from_bits(0x0080_0001),
    // Half of the least fp16, and the tie from which fp16 overflows.
    f32::from_bits(0x3300_0000),
    65_520.0,
    0.5,
    1.0 - f32::EPSILON / 2.0,
    f32::MAX,
    f32::INFINITY,
    f32::NAN,
];

/// A float with any sign and fraction, and an exponent field among the `count` from `least`.
fn float(rng: &mut ChaCha8Rng, least: u32, count: u32) -> f32 {
    f32::from_bits(rng.next_u32() & 0x807f_ffff | (least + rng.next_u32() % count) << 23)
}

pub(super) fn all() -> Vec<Operands> {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let special = |i: usize| {
        let (long, int, normal, any) = (LONGS[i / 2], INTS[i / 2], NORMALS[i / 2], FLOATS[i / 2]);
        if i.is_multiple_of(2) { (long, int, normal, any) } else { (!long, !int, -normal, -any) }
    };
    let operands = |i: usize| {
        // Denormals and their neighbours, factors of denormals, the range of fp16, and all.
        let (least, count) = [(0, 26), (50, 16), (100, 45), (0, 255)][i % 4];
        let mut random = || {
            let long = rng.next_u64() as i64 >> (rng.next_u32() % 64);
            let int = rng.next_u32() as i32 >> (rng.next_u32() % 32);
            (long, int, float(&mut rng, 115, 24), float(&mut rng, least, count))
        };
        let [(a, x, f, u), (b, y, g, v)] = if i < SPECIAL * SPECIAL {
            [special(i / SPECIAL), special(i % SPECIAL)]
        } else {
            [random(), random()]
        };
        Operands { a, b, x, y, f, g, u, v, divisor: y.unsigned_abs().max(1) }
    };
    (0..SPECIAL * SPECIAL + RANDOM).map(operands).collect()
}
