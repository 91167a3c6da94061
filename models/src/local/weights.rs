//! Fetches a Llama-style checkpoint and quantises it, once, to a third of its size.

use crate::hub;
use anyhow::{Context, Result};
use candle_core::quantized::gguf_file::{self, Value};
use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::{DType, Device, Tensor};
use std::io::{BufWriter, Read};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

pub const QUANTISED: &str = "q4k.gguf";
pub const TOKENIZER: &str = "tokenizer.json";
const CHECKPOINT: &str = "model.safetensors";

/// The folder with the quantised weights and the tokenizer. `name` is a repository of the hub, or a folder.
pub async fn prepare(name: &str) -> Result<PathBuf> {
    let is_own = Path::new(name).is_dir();
    let folder = if is_own { name.into() } else { hub::folder_of(name)? };
    if folder.join(QUANTISED).exists() {
        return Ok(folder);
    }
    let lock = hub::lock(&folder).await?;
    if !folder.join(QUANTISED).exists() {
        if !is_own {
            hub::fetch(name, &["config.json", TOKENIZER, CHECKPOINT], &folder).await?;
        }
        tracing::info!("quantising {name}: this happens once and takes a minute or two");
        let folder = folder.clone();
        let work = move || {
            let _lock = lock;
            quantise(&folder).with_context(|| format!("cannot quantise the model in {}", folder.display()))?;
            if !is_own {
                std::fs::remove_file(folder.join(CHECKPOINT))?;
            }
            anyhow::Ok(())
        };
        tokio::task::spawn_blocking(work).await??;
    }
    Ok(folder)
}

#[derive(serde::Deserialize)]
struct Shape {
    num_attention_heads: u32,
    num_key_value_heads: u32,
    num_hidden_layers: u32,
    hidden_size: u32,
    rms_norm_eps: f32,
    rope_theta: f32,
}

#[derive(serde::Deserialize)]
struct Stored {
    dtype: String,
    shape: Vec<usize>,
    data_offsets: (u64, u64),
}

fn quantise(folder: &Path) -> Result<()> {
    let shape: Shape = serde_json::from_slice(&std::fs::read(folder.join("config.json"))?)?;
    let mut file = std::fs::File::open(folder.join(CHECKPOINT))?;
    let mut length = [0; 8];
    file.read_exact(&mut length)?;
    let length = u64::from_le_bytes(length);
    let mut index: serde_json::Map<_, _> = serde_json::from_reader(Read::take(&file, length))?;
    index.remove("__metadata__");
    let bar = hub::progress(index.len() as u64, "quantising {wide_bar} {percent}%");
    let mut tensors = Vec::new();
    // One tensor at a time, so that the whole checkpoint is never in memory.
    for (name, stored) in bar.wrap_iter(index.into_iter()) {
        let Stored { dtype, shape: dimensions, data_offsets: (start, end) } = serde_json::from_value(stored)?;
        let mut bytes = vec![0; end.saturating_sub(start) as usize];
        file.read_exact_at(&mut bytes, 8 + length + start)?;
        let tensor = Tensor::from_raw_buffer(&bytes, dtype.to_lowercase().parse()?, &dimensions, &Device::Cpu)?
            .to_dtype(DType::F32)?;
        let name = gguf_name(&name);
        let tensor = if name.contains("attn_q") {
            interleave(&tensor, shape.num_attention_heads)?
        } else if name.contains("attn_k") {
            interleave(&tensor, shape.num_key_value_heads)?
        } else {
            tensor
        };
        let kind = match dimensions[..] {
            [_, columns] if columns % 256 == 0 && name.starts_with("blk") => GgmlDType::Q4K,
            [_, _] => GgmlDType::Q8_0,
            _ => GgmlDType::F32,
        };
        tensors.push((name, QTensor::quantize(&tensor, kind)?));
    }
    bar.finish_and_clear();
    let metadata = [
        ("llama.attention.head_count", Value::U32(shape.num_attention_heads)),
        ("llama.attention.head_count_kv", Value::U32(shape.num_key_value_heads)),
        ("llama.block_count", Value::U32(shape.num_hidden_layers)),
        ("llama.embedding_length", Value::U32(shape.hidden_size)),
        ("llama.rope.dimension_count", Value::U32(shape.hidden_size / shape.num_attention_heads.max(1))),
        ("llama.attention.layer_norm_rms_epsilon", Value::F32(shape.rms_norm_eps)),
        ("llama.rope.freq_base", Value::F32(shape.rope_theta)),
    ];
    let metadata: Vec<_> = metadata.iter().map(|(key, value)| (*key, value)).collect();
    let tensors: Vec<_> = tensors.iter().map(|(name, tensor)| (name.as_str(), tensor)).collect();
    let partial = folder.join(QUANTISED).with_added_extension("part");
    let mut output = BufWriter::new(std::fs::File::create(&partial)?);
    gguf_file::write(&mut output, &metadata, &tensors)?;
    output.into_inner()?.sync_all()?;
    Ok(std::fs::rename(partial, folder.join(QUANTISED))?)
}

fn gguf_name(name: &str) -> String {
    let renames = [
        ("model.embed_tokens", "token_embd"),
        ("model.norm", "output_norm"),
        ("lm_head", "output"),
        ("model.layers", "blk"),
        ("input_layernorm", "attn_norm"),
        ("post_attention_layernorm", "ffn_norm"),
        ("self_attn.o_proj", "attn_output"),
        ("self_attn.", "attn_"),
        ("mlp.", "ffn_"),
        ("_proj", ""),
    ];
    renames.iter().fold(name.into(), |name: String, (old, new)| name.replace(old, new))
}

/// Reorders each head's rows for candle's rotary position embedding, which pairs neighbouring rows. The checkpoint
/// pairs each row of a head's first half with one of its second half.
fn interleave(weights: &Tensor, heads: u32) -> Result<Tensor> {
    let (rows, columns) = weights.dims2()?;
    Ok(weights.reshape((heads as usize, 2, (), columns))?.transpose(1, 2)?.contiguous()?.reshape((rows, columns))?)
}
