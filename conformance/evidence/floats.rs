//! The floating-point formats, from the specification's table, and changes to tensors' elements.

use tosa_oracle::{DType, Tensor};

#[derive(Clone, Copy)]
pub struct Format {
    pub fraction_bits: i32,
    pub least_normal: f64,
    pub largest: f64,
}

impl Format {
    /// `None` for integers and block-scaled types.
    pub fn of(dtype: DType) -> Option<Self> {
        let (fraction_bits, least_exponent, largest) = match dtype {
            DType::Fp32 => (23, -126, f32::MAX.into()),
            DType::Bf16 => (7, -126, 255.0 * 2_f64.powi(120)),
            DType::Fp16 => (10, -14, 65504.0),
            DType::Fp8E4M3 => (3, -6, 448.0),
            DType::Fp8E5M2 => (2, -14, 57344.0),
            DType::Fp6E2M3 => (3, 0, 7.5),
            DType::Fp6E3M2 => (2, -2, 28.0),
            DType::Fp4E2M1 => (1, 0, 6.0),
            DType::MxInt8 => (6, 0, 127.0 / 64.0),
            DType::Fp8UE8M0 => (0, -127, 2_f64.powi(127)),
            _ => return None,
        };
        Some(Self { fraction_bits, least_normal: 2_f64.powi(least_exponent), largest })
    }

    /// The ulp of 1.
    pub fn epsilon(self) -> f64 {
        2_f64.powi(-self.fraction_bits)
    }

    /// Whether `x` is a subnormal of fp16, bf16 or fp32.
    pub fn may_flush(self, x: f64) -> bool {
        self.fraction_bits >= 7 && x != 0.0 && x.abs() < self.least_normal
    }

    /// Rounds towards zero, as if the exponent had no upper limit.
    pub fn truncate(self, x: f64) -> f64 {
        let power_of_two = f64::from_bits(x.to_bits() & f64::INFINITY.to_bits());
        let ulp = power_of_two.max(self.least_normal) * self.epsilon();
        if x.is_finite() { (x / ulp).trunc() * ulp } else { x }
    }
}

pub fn values(tensor: &Tensor) -> Vec<f64> {
    tensor.to_f64().into_iter().collect()
}

/// The nearest values of `dtype` to `change` of each element.
pub fn changed(tensor: &Tensor, dtype: DType, change: impl FnMut(f64) -> f64) -> Tensor {
    let values: Vec<f64> = values(tensor).into_iter().map(change).collect();
    Tensor::from_f64(dtype, tensor.shape(), &values).expect("the type is a float")
}
