//! Decodes a recording, or a video's sound, to the samples that a speech model takes.

use crate::error::{ReadError, Result, damaged};
use crate::limits::SOUND_MINUTES;
use rubato::audioadapter_buffers::direct::InterleavedSlice;
use rubato::{Fft, FixedSync, Resampler};
use std::io::Cursor;
use symphonia::core::codecs::audio::{AudioCodecParameters, well_known::CODEC_ID_OPUS};
use symphonia::core::formats::{TrackType, probe::Hint};
use symphonia::core::io::MediaSourceStream;

pub const SAMPLE_RATE: usize = 16_000;
/// The longest packet that Opus has.
const OPUS_SAMPLES: usize = SAMPLE_RATE * 120 / 1000;

type Packets<'a> = &'a mut dyn Iterator<Item = symphonia::core::packet::Packet>;

pub(crate) fn samples(bytes: &[u8]) -> Result<Vec<u8>> {
    let source = MediaSourceStream::new(Box::new(Cursor::new(bytes.to_vec())), Default::default());
    let probe = symphonia::default::get_probe();
    let mut file = probe.probe(&Hint::new(), source, Default::default(), Default::default()).map_err(damaged)?;
    let track = file.default_track(TrackType::Audio).ok_or(ReadError::Unknown)?;
    let codec = track.codec_params.as_ref().and_then(|codec| codec.audio()).ok_or(ReadError::Unknown)?.clone();
    let id = track.id;
    // A recording that is cut off is heard as far as it goes.
    let mut packets = std::iter::from_fn(|| file.next_packet().ok()?).filter(|packet| packet.track_id == id);
    let samples = if codec.codec == CODEC_ID_OPUS { opus(&mut packets)? } else { other(&mut packets, &codec)? };
    if samples.is_empty() {
        return Err(ReadError::Damaged);
    }
    Ok(samples.into_iter().flat_map(|sample| ((sample * f32::from(i16::MAX)) as i16).to_le_bytes()).collect())
}

fn ensure_short(samples: &[f32], rate: usize) -> Result<()> {
    if samples.len() > rate * 60 * SOUND_MINUTES { Err(ReadError::TooLong) } else { Ok(()) }
}

/// Voice messages. This decoder can itself give one channel at any rate.
fn opus(packets: Packets) -> Result<Vec<f32>> {
    let mut decoder = ropus::Decoder::new(SAMPLE_RATE as u32, ropus::Channels::Mono).map_err(damaged)?;
    let (mut samples, mut decoded) = (Vec::new(), [0.0; OPUS_SAMPLES]);
    for packet in packets {
        let count = decoder.decode_float(&packet.data, &mut decoded, ropus::DecodeMode::Normal).unwrap_or(0);
        samples.extend(&decoded[..count]);
        ensure_short(&samples, SAMPLE_RATE)?;
    }
    Ok(samples)
}

fn other(packets: Packets, codec: &AudioCodecParameters) -> Result<Vec<f32>> {
    let decoder = symphonia::default::get_codecs().make_audio_decoder(codec, &Default::default());
    let mut decoder = decoder.map_err(|_| ReadError::Unknown)?;
    let (mut samples, mut decoded, mut rate) = (Vec::new(), Vec::<f32>::new(), SAMPLE_RATE);
    for packet in packets {
        let Ok(sound) = decoder.decode(&packet) else { continue };
        let channels = sound.spec().channels().count().max(1);
        rate = sound.spec().rate() as usize;
        sound.copy_to_vec_interleaved(&mut decoded);
        samples.extend(decoded.chunks(channels).map(|frame| frame.iter().sum::<f32>() / channels as f32));
        ensure_short(&samples, rate)?;
    }
    if rate == SAMPLE_RATE {
        return Ok(samples);
    }
    let mut resampler = Fft::<f32>::new(rate, SAMPLE_RATE, 1024, 1, FixedSync::Input).map_err(damaged)?;
    let input = InterleavedSlice::new(&samples, 1, samples.len()).map_err(damaged)?;
    Ok(resampler.process_all(&input, samples.len(), None).map_err(damaged)?.take_data())
}
