//! PDF files: each page's words in reading order, with what was typed into its form.

mod fields;
mod layout;
mod marks;

use crate::error::{ReadError, Result};
use crate::limits::{PAGES, TEXT_BYTES};
use crate::picture;
use hayro::hayro_interpret::{InterpreterCache, InterpreterSettings};
use hayro::hayro_syntax::{DecryptionError, LoadPdfError, Pdf};
use hayro::vello_cpu::color::palette::css::WHITE;
use hayro::{PixmapSettings, RenderCache, RenderSettings};
use image::{DynamicImage, RgbaImage};
use marks::Marks;

fn open(bytes: &[u8]) -> Result<Pdf> {
    match Pdf::new(bytes.to_vec()) {
        Ok(pdf) if pdf.pages().len() > PAGES => Err(ReadError::TooManyPages),
        Ok(pdf) if !pdf.pages().is_empty() => Ok(pdf),
        Err(LoadPdfError::Decryption(DecryptionError::PasswordProtected | DecryptionError::UnsupportedAlgorithm)) => {
            Err(ReadError::Locked)
        }
        _ => Err(ReadError::Damaged),
    }
}

/// The page's number, if this line of a PDF's text stands for a page that must be looked at.
pub fn scanned_page(line: &str) -> Option<usize> {
    line.trim_end().strip_prefix("[Page ")?.strip_suffix(" is a scan or a drawing.]")?.parse().ok()
}

pub(crate) fn text(bytes: &[u8]) -> Result<String> {
    let (pdf, mut text) = (open(bytes)?, String::new());
    let cache = InterpreterCache::new();
    for (page, number) in pdf.pages().iter().zip(1..) {
        let marks = Marks::on(page, &cache);
        if marks.is_scan() {
            text += &format!("[Page {number} is a scan or a drawing.]\n");
        } else if pdf.pages().len() > 1 {
            text += &format!("[Page {number}]\n");
        }
        if !marks.is_gibberish() {
            text += &layout::text(marks.runs);
        }
        text += &fields::text(page);
        if text.len() > TEXT_BYTES {
            return Err(ReadError::TooMuchText);
        }
    }
    Ok(text)
}

pub(crate) fn draw(bytes: &[u8], number: usize) -> Result<DynamicImage> {
    let pdf = open(bytes)?;
    let page = pdf.pages().get(number.wrapping_sub(1)).ok_or(ReadError::Damaged)?;
    let (width, height) = page.render_dimensions();
    let scale = picture::SIDE as f32 / width.max(height);
    let size = PixmapSettings { x_scale: scale, y_scale: scale, bg_color: WHITE };
    let drawn =
        hayro::render(page, &RenderCache::new(), &InterpreterSettings::default(), &RenderSettings::default(), &size);
    let pixels = RgbaImage::from_raw(drawn.width().into(), drawn.height().into(), drawn.data_as_u8_slice().to_vec());
    Ok(pixels.ok_or(ReadError::Damaged)?.into())
}
