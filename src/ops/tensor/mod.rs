//! Tensor operators.

pub(crate) mod argmax;
pub(crate) mod avg_pool2d;
pub(crate) mod conv;
pub(crate) mod conv2d_block_scaled;
pub(crate) mod depthwise_conv2d;
pub(crate) mod dot_product;
pub(crate) mod fft;
pub(crate) mod matmul;
pub(crate) mod max_pool2d;
pub(crate) mod transpose_conv2d;
pub(crate) mod window;
