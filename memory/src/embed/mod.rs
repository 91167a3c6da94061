//! Sentence embedders that run in this process: on candle, or for fastembed's catalogue through ONNX Runtime.

mod bert;
mod embedder;
mod onnx;
mod prefixes;
mod recipe;
mod tokens;
mod weights;

pub use embedder::Embedder;
pub use onnx::has_runtime;
pub use prefixes::Prefixes;
pub use recipe::{DEFAULT_MODEL, Recipe};
