//! Follows a page's drawing orders, and joins the letters that they place into runs of words.

use super::fields;
use hayro::hayro_interpret::font::{Glyph, GlyphRun};
use hayro::hayro_interpret::hayro_cmap::BfString;
use hayro::hayro_interpret::{
    BlendMode, ClipPath, Context, Device, DrawMode, DrawProps, Image, ImageDrawProps, InterpreterCache,
    InterpreterSettings, RenderContent, SoftMask, TransformExt, interpret_page,
};
use hayro::hayro_syntax::object::Dict;
use hayro::hayro_syntax::page::Page;
use hayro::kurbo::{Affine, BezPath, Point, Rect, Vec2};

/// A glyph's own measures are in thousandths of its size.
const UNITS: f64 = 1000.0;
/// Distances, as shares of the letters' size: a gap between words, and one that ends a run.
pub const WORD_GAP: f64 = 0.14;
const RUN_GAP: f64 = 0.9;
/// A page that a picture covers may still have a stamp or a number in real letters.
const STAMP_LETTERS: usize = 80;
const UNKNOWN: &str = "\u{fffd}";

/// Letters that were drawn one after the other on one line.
pub struct Run {
    pub start: Point,
    pub end: Point,
    /// Of length 1.
    pub direction: Vec2,
    pub size: f64,
    pub text: String,
}

#[derive(Default)]
pub struct Marks {
    pub runs: Vec<Run>,
    letters: usize,
    unknown_letters: usize,
    has_drawing: bool,
    picture_area: f64,
    page_area: f64,
    /// The last letter, and where it began.
    last: (String, Point),
    /// For each open span: the text that it states in place of its glyphs, until the first of them has taken it.
    spans: Vec<Option<String>>,
}

impl Marks {
    pub fn on<'a>(page: &Page<'a>, cache: &InterpreterCache<'a>) -> Self {
        let (width, height) = page.render_dimensions();
        let area = Rect::new(0.0, 0.0, width.into(), height.into());
        let mut settings = InterpreterSettings::default();
        // Their words are read from the fields themselves, which also have names.
        settings.render_content.remove(RenderContent::ANNOTATIONS);
        let mut context = Context::new(page.initial_transform(true).to_kurbo(), area, cache, page.xref(), settings);
        let mut marks = Self { page_area: area.area(), ..Self::default() };
        interpret_page(page, &mut context, &mut marks);
        marks
    }

    /// Whether its fonts do not say what most of their glyphs mean.
    pub fn is_gibberish(&self) -> bool {
        self.unknown_letters * 2 > self.letters
    }

    pub fn is_scan(&self) -> bool {
        let is_covered = self.picture_area * 2.0 > self.page_area;
        self.is_gibberish() || self.letters == 0 && self.has_drawing || is_covered && self.letters < STAMP_LETTERS
    }

    fn meaning(&mut self, glyph: &Glyph) -> String {
        if let Some(stated) = self.spans.iter_mut().flatten().next() {
            return std::mem::take(stated);
        }
        match glyph.as_unicode() {
            Some(BfString::Char(letter)) if letter.is_whitespace() => " ".into(),
            Some(BfString::Char(letter)) if !letter.is_control() => letter.into(),
            Some(BfString::String(letters)) => letters.replace(char::is_control, " "),
            _ => UNKNOWN.into(),
        }
    }

    fn add(&mut self, mut letter: Run) {
        // Bold type is sometimes made by printing each letter twice.
        let is_overprint = letter.text == self.last.0 && letter.start.distance(self.last.1) < letter.size * 0.08;
        self.last = (letter.text.clone(), letter.start);
        if is_overprint {
            return;
        }
        self.letters += usize::from(!letter.text.trim().is_empty());
        self.unknown_letters += usize::from(letter.text == UNKNOWN);
        letter.text = super::layout::as_drawn(letter.text);
        match self.runs.last_mut().and_then(|run| Some((gap_between(run, &letter)?, run))) {
            Some((gap, run)) => {
                if gap > WORD_GAP && !run.text.ends_with(' ') && letter.text != " " {
                    run.text.push(' ');
                }
                if !(run.text.ends_with(' ') && letter.text == " ") {
                    run.text += &letter.text;
                }
                // TeX draws an accent, and steps back to put the letter under it.
                if gap < -0.2 {
                    join_accent(&mut run.text);
                }
                (run.end, run.size) = (letter.end, run.size.max(letter.size));
            }
            None if letter.text.trim().is_empty() => {}
            None => self.runs.push(letter),
        }
    }
}

/// As a share of the size, if the letter goes on where the run ends.
fn gap_between(run: &Run, letter: &Run) -> Option<f64> {
    let step = (letter.start - run.end) / run.size.max(letter.size);
    let is_in_line = run.direction.dot(letter.direction) > 0.95 && step.cross(run.direction).abs() < 0.5;
    Some(step.dot(run.direction)).filter(|gap| is_in_line && (-RUN_GAP..RUN_GAP).contains(gap))
}

fn join_accent(text: &mut String) {
    const ACCENTS: [(char, char); 7] = [
        ('`', '\u{300}'),
        ('´', '\u{301}'),
        ('ˆ', '\u{302}'),
        ('˜', '\u{303}'),
        ('¨', '\u{308}'),
        ('ˇ', '\u{30c}'),
        ('¸', '\u{327}'),
    ];
    let Some((at, drawn)) = text.char_indices().nth_back(1) else { return };
    if let Some((_, combining)) = ACCENTS.iter().find(|(accent, _)| *accent == drawn) {
        text.remove(at);
        text.push(*combining);
    }
}

impl<'a> Device<'a> for Marks {
    fn draw_glyph_run(&mut self, glyphs: &GlyphRun<'_, 'a>, props: DrawProps<'a>, _: &DrawMode) {
        for glyph in glyphs.glyphs() {
            let advance = match &**glyph {
                Glyph::Outline(outline) => outline.advance_width(),
                Glyph::Type3(drawn) => drawn.advance_width(),
            };
            let place: Affine = props.transform * glyph.transform();
            let start = place * Point::ZERO;
            let along = place * Point::new(UNITS, 0.0) - start;
            let end = place * Point::new(advance.map_or(UNITS / 2.0, f64::from), 0.0);
            let (size, text) = (along.hypot(), self.meaning(glyph));
            if size.is_normal() && start.is_finite() && end.is_finite() {
                self.add(Run { start, end, direction: along / size, size, text });
            }
        }
    }

    fn draw_image(&mut self, image: Image<'a, '_>, props: ImageDrawProps<'a>) {
        self.has_drawing = true;
        self.picture_area += props.transform.determinant().abs() * f64::from(image.width()) * f64::from(image.height());
    }

    fn draw_path(&mut self, path: &BezPath, _: DrawProps<'a>, _: &DrawMode) {
        // More than a blank page's background or rule.
        self.has_drawing |= path.elements().len() > 6;
    }

    fn begin_marked_content(&mut self, _: &[u8], properties: Option<&Dict<'_>>) {
        self.spans.push(properties.and_then(|properties| fields::words_at(properties, "ActualText")));
    }

    fn end_marked_content(&mut self) {
        self.spans.pop();
    }

    fn push_clip_path(&mut self, _: &ClipPath) {}

    fn pop_clip(&mut self) {}

    fn push_transparency_group(&mut self, _: f32, _: Option<SoftMask<'a>>, _: BlendMode, _: bool, _: bool) {}

    fn pop_transparency_group(&mut self) {}
}
