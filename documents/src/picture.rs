//! Brings a picture to a format and size that every model takes.

use crate::error::{ReadError, Result, damaged};
use crate::limits::PIXELS;
use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, ImageDecoder, ImageReader, Rgba, RgbaImage, imageops};
use std::io::Cursor;

/// Small print on a whole page is still legible at this length of the longer side.
pub const SIDE: u32 = 2000;
const QUALITY: u8 = 85;

pub fn is_picture(opening: &[u8]) -> bool {
    let is_other_riff = opening.starts_with(b"RIFF") && opening.get(8..12) != Some(b"WEBP");
    !is_other_riff && image::guess_format(opening).is_ok_and(|format| format.reading_enabled())
}

/// Upright, as its camera was held.
pub fn decode(bytes: &[u8]) -> Result<DynamicImage> {
    let mut reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format().map_err(damaged)?;
    reader.no_limits();
    let mut decoder = reader.into_decoder().map_err(damaged)?;
    let (width, height) = decoder.dimensions();
    if u64::from(width) * u64::from(height) > PIXELS {
        return Err(ReadError::TooManyPixels);
    }
    let orientation = decoder.orientation().map_err(damaged)?;
    let mut picture = DynamicImage::from_decoder(decoder).map_err(damaged)?;
    if width.max(height) > SIDE {
        picture = picture.thumbnail(SIDE, SIDE);
    }
    picture.apply_orientation(orientation);
    Ok(picture)
}

pub fn encode(picture: DynamicImage) -> Result<Vec<u8>> {
    // JPEG has nothing transparent, and dark text would vanish on the black that it defaults to.
    let mut paper = RgbaImage::from_pixel(picture.width(), picture.height(), Rgba([255; 4]));
    imageops::overlay(&mut paper, &picture.into_rgba8(), 0, 0);
    let mut jpeg = Vec::new();
    let flat = DynamicImage::from(paper).into_rgb8();
    JpegEncoder::new_with_quality(&mut jpeg, QUALITY).encode_image(&flat).map_err(damaged)?;
    Ok(jpeg)
}
