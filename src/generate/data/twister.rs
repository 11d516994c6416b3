//! The Mersenne Twister in its two standard sizes, and the uniform draws that Arm makes from it.
//!
//! Descriptors store only a seed, so this exact sequence is part of their format.

/// The constants of one size, under the names that the C++ standard gives them ([rand.eng.mers]).
struct Parameters {
    w: u32,
    n: usize,
    m: usize,
    a: u64,
    f: u64,
    ud: (u32, u64),
    sb: (u32, u64),
    tc: (u32, u64),
    l: u32,
}

const MT19937: Parameters = Parameters {
    w: 32,
    n: 624,
    m: 397,
    a: 0x9908_b0df,
    f: 1_812_433_253,
    ud: (11, 0xffff_ffff),
    sb: (7, 0x9d2c_5680),
    tc: (15, 0xefc6_0000),
    l: 18,
};

const MT19937_64: Parameters = Parameters {
    w: 64,
    n: 312,
    m: 156,
    a: 0xb502_6f5a_a966_19e9,
    f: 6_364_136_223_846_793_005,
    ud: (29, 0x5555_5555_5555_5555),
    sb: (17, 0x71d6_7fff_eda6_0000),
    tc: (37, 0xfff7_eee0_0000_0000),
    l: 43,
};

/// A generator of words of `BITS` bits, which is 32 or 64.
pub(super) struct Twister<const BITS: u32> {
    state: Vec<u64>,
    next: usize,
}

impl<const BITS: u32> Twister<BITS> {
    const P: Parameters = if BITS == 32 { MT19937 } else { MT19937_64 };
    const MAX: u64 = u64::MAX >> (64 - BITS);

    pub fn new(seed: u64) -> Self {
        let Parameters { w, n, f, .. } = Self::P;
        let mut state = vec![seed & Self::MAX; n];
        for i in 1..n {
            let mixed = state[i - 1] ^ state[i - 1] >> (w - 2);
            state[i] = mixed.wrapping_mul(f).wrapping_add(i as u64) & Self::MAX;
        }
        Self { state, next: n }
    }

    fn twist(&mut self) {
        const LOW: u64 = (1 << 31) - 1;
        let Parameters { n, m, a, .. } = Self::P;
        for i in 0..n {
            let y = self.state[i] & !LOW | self.state[(i + 1) % n] & LOW;
            self.state[i] = self.state[(i + m) % n] ^ y >> 1 ^ ((y & 1) * a);
        }
        self.next = 0;
    }

    #[inline]
    fn word(&mut self) -> u64 {
        let Parameters { n, ud: (u, d), sb: (s, b), tc: (t, c), l, .. } = Self::P;
        if self.next == n {
            self.twist();
        }
        let mut z = self.state[self.next];
        self.next += 1;
        z ^= z >> u & d;
        z ^= z << s & b;
        z ^= z << t & c;
        z ^ z >> l
    }

    /// A number from `low` to `low + width`.
    #[inline]
    pub fn real(&mut self, low: f64, width: f64) -> f64 {
        self.word() as f64 * (width / Self::MAX as f64) + low
    }

    /// An integer from `low` to `high`. It passes through `f64`, so large ones end in zero bits.
    #[inline]
    pub fn integer(&mut self, low: i64, high: i64) -> i64 {
        (self.real(low as f64, high as f64 - low as f64 + 1.0) - 0.5).round() as i64
    }
}

#[cfg(test)]
mod tests {
    use super::Twister;

    #[test]
    fn the_ten_thousandth_words_are_those_that_the_cpp_standard_requires() {
        let (mut small, mut large) = (Twister::<32>::new(5489), Twister::<64>::new(5489));
        let last = (0..10_000).map(|_| (small.word(), large.word())).last();
        assert_eq!(last, Some((4_123_659_995, 9_981_545_732_273_789_042)));
    }
}
