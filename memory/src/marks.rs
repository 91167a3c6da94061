//! What ranking notes of a record's text besides its terms.

/// Its place in the list is its bit in the index, so a new one goes last.
#[derive(Clone, Copy)]
pub(crate) enum Mark {
    EndsInQuestion,
    StatesTime,
    HasQuestion,
    /// A capital in the middle of a sentence.
    HasName,
    /// A number or a quotation.
    HasDetail,
    SaysMe,
    SaysYou,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Marks(pub u8);

impl Marks {
    pub fn has(self, mark: Mark) -> bool {
        self.0 & 1 << mark as u8 != 0
    }

    pub fn set_if(&mut self, mark: Mark, applies: bool) {
        self.0 |= u8::from(applies) << mark as u8;
    }

    /// Those that show in the spelling alone.
    pub fn of_spelling(text: &str) -> Self {
        let is_plain = |word: &str| word.chars().all(char::is_lowercase);
        let is_capitalised = |word: &str| {
            let mut letters = word.trim_start_matches(['"', '\'', '«', '“']).chars();
            letters.next().is_some_and(char::is_uppercase) && letters.next().is_some_and(char::is_lowercase)
        };
        let mut pairs = text.split_whitespace().zip(text.split_whitespace().skip(1));
        let mut marks = Self::default();
        marks.set_if(Mark::EndsInQuestion, text.trim_end().ends_with(QUESTION_MARKS));
        marks.set_if(Mark::HasQuestion, text.contains(QUESTION_MARKS));
        marks.set_if(Mark::HasName, pairs.any(|(before, word)| is_plain(before) && is_capitalised(word)));
        marks.set_if(Mark::HasDetail, text.contains(|letter: char| letter.is_numeric() || "\"«“「".contains(letter)));
        marks
    }
}

pub(crate) const QUESTION_MARKS: [char; 2] = ['?', '？'];
