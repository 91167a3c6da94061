mod office;
mod pdf;
mod web;

use crate::error::{ReadError, Result};
use crate::{Format, JOB, SAMPLE_RATE, draw, format, hear, read};
use circlet_sandbox::helper::{self, Stop};
use std::io::{Cursor, Write};

// Lets the test binary serve as its own helper process.
ctor::declarative::ctor! {
    #[ctor(unsafe)]
    fn dispatch_helper_jobs() {
        helper::dispatch(&[&JOB]);
    }
}

fn text(bytes: impl AsRef<[u8]>) -> Result<String> {
    format::text_of(bytes.as_ref(), 0)
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(bytes).unwrap();
    packer.finish().unwrap()
}

#[test]
fn text_in_an_older_encoding_reads_as_it_was_typed() {
    let russian = "Собрание клуба состоится в субботу, приходите все.";
    let french = "La réunion du comité aura lieu à l’été, près du château.";
    let wide: Vec<u8> = format!("\u{feff}{russian}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let cases = [
        (encoding_rs::WINDOWS_1251.encode(russian).0.into_owned(), russian),
        (encoding_rs::WINDOWS_1252.encode(french).0.into_owned(), french),
        (format!("\u{feff}{french}").into_bytes(), french),
        (wide, russian),
    ];
    for (bytes, typed) in cases {
        assert_eq!(read(&bytes, &Stop::default()).unwrap().text, typed);
    }
}

#[test]
fn a_note_that_only_begins_like_another_format_is_text() {
    for note in
        ["From: Ann\nTo: Bob\n\nSee you", "PK is a name", "BM stands for board meeting", "A file starts %PDF-1.4"]
    {
        assert_eq!(Format::of(note.as_bytes()), Format::Text, "{note}");
    }
    assert_eq!(text(b"\x7fELF\0"), Err(ReadError::Unknown));
}

#[test]
fn wrappings_are_opened_to_a_limit() {
    let wrapped = |times| (0..times).fold(b"minutes".to_vec(), |bytes, _| gzip(&bytes));
    assert_eq!(text(wrapped(3)).unwrap(), "minutes");
    assert_eq!(text(wrapped(4)), Err(ReadError::Unknown));
}

#[test]
fn a_large_picture_is_made_small_and_a_cut_one_is_refused() {
    let mut png = Cursor::new(Vec::new());
    image::GrayImage::new(4000, 10).write_to(&mut png, image::ImageFormat::Png).unwrap();
    let png = png.into_inner();
    let shown = image::load_from_memory(&draw(&png, 1, &Stop::default()).unwrap()).unwrap();
    assert_eq!((shown.width(), shown.height()), (2000, 5));
    assert_eq!(draw(&png[..40], 1, &Stop::default()), Err(ReadError::Damaged));
}

#[test]
fn sound_of_any_rate_and_channels_becomes_one_channel_of_the_same_length() {
    let (rate, second) = (44_100_u32, 44_100_u32 * 4);
    let mut wav = [b"RIFF", &(36 + second).to_le_bytes()[..], b"WAVEfmt \x10\0\0\0\x01\0\x02\0"].concat();
    wav.extend([&rate.to_le_bytes()[..], &second.to_le_bytes(), b"\x04\0\x10\0data", &second.to_le_bytes()].concat());
    wav.extend(8000_i16.to_le_bytes().repeat(rate as usize * 2));
    let heard = hear(&wav, &Stop::default()).unwrap();
    let middle = i16::from_le_bytes([heard[SAMPLE_RATE], heard[SAMPLE_RATE + 1]]);
    assert!(heard.len().abs_diff(SAMPLE_RATE * 2) < 8 && middle.abs_diff(8000) < 80, "{} {middle}", heard.len());
    assert_eq!(hear(b"no sound", &Stop::default()), Err(ReadError::Damaged));
}
