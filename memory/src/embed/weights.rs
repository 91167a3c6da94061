//! A model's weights, with its word table left on the disk. That table is four fifths of a multilingual model, and a
//! text needs a few dozen of its rows.

use anyhow::{Context, Result, ensure};
use candle_core::{DType, Device, Tensor};
use safetensors::tensor::{Metadata, TensorInfo};
use std::collections::HashMap;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

const WORD_TABLE: &str = "embeddings.word_embeddings.weight";

pub(super) struct Weights {
    file: TensorFile,
    word_table: (String, TensorInfo),
    others: HashMap<String, Tensor>,
}

impl Weights {
    pub fn open(path: &Path) -> Result<Self> {
        let (file, header) = TensorFile::open(path)?;
        let (mut word_table, mut others) = (None, HashMap::new());
        for (name, info) in header.tensors() {
            if name.ends_with(WORD_TABLE) && info.shape.len() == 2 && info.shape[0] > 0 {
                word_table = Some((name, info.clone()));
            } else {
                let (start, end) = info.data_offsets;
                others.insert(name, tensor(&file.read(start, end - start)?, info, &info.shape)?);
            }
        }
        Ok(Self { file, word_table: word_table.context("it has no word table")?, others })
    }

    /// All the tensors, with a word table whose rows are those of `tokens`, in that order.
    pub fn for_tokens(&self, tokens: &[u32]) -> Result<HashMap<String, Tensor>> {
        let (name, info) = &self.word_table;
        let (start, end) = info.data_offsets;
        let row_bytes = (end - start) / info.shape[0];
        let mut rows = Vec::new();
        for token in tokens.iter().map(|token| *token as usize) {
            ensure!(token < info.shape[0], "the tokenizer has more tokens than the model");
            rows.extend(self.file.read(start + token * row_bytes, row_bytes)?);
        }
        let mut tensors = self.others.clone();
        tensors.insert(name.clone(), tensor(&rows, info, &[tokens.len(), info.shape[1]])?);
        Ok(tensors)
    }
}

fn tensor(bytes: &[u8], info: &TensorInfo, shape: &[usize]) -> Result<Tensor> {
    Ok(Tensor::from_raw_buffer(bytes, info.dtype.try_into()?, shape, &Device::Cpu)?.to_dtype(DType::F32)?)
}

/// A safetensors file. It is read and not mapped, because the kernel maps a row's neighbours with it.
struct TensorFile {
    file: File,
    length: usize,
    /// Where the offsets count from.
    start: usize,
}

impl TensorFile {
    fn open(path: &Path) -> Result<(Self, Metadata)> {
        let file = File::open(path)?;
        let mut header_length = [0; 8];
        file.read_exact_at(&mut header_length, 0)?;
        let mut opened = Self { length: file.metadata()?.len() as usize, file, start: header_length.len() };
        let header = opened.read(0, u64::from_le_bytes(header_length) as usize)?;
        opened.start += header.len();
        Ok((opened, serde_json::from_slice(&header)?))
    }

    fn read(&self, offset: usize, length: usize) -> Result<Vec<u8>> {
        let at = self.start.saturating_add(offset);
        ensure!(at.saturating_add(length) <= self.length, "it is cut off");
        let mut bytes = vec![0; length];
        self.file.read_exact_at(&mut bytes, at as u64)?;
        Ok(bytes)
    }
}
