//! Rich Text Format. The crates for it ignore code pages, in which most of the world's RTF is written.

use crate::table;
use encoding_rs::{Encoding, WINDOWS_1252};
use std::collections::HashMap;

/// Groups that hold no text of the document's own.
const UNSEEN: &str = "fonttbl colortbl stylesheet info pict objdata fldinst listtable listoverridetable revtbl nonshppict \
    nonesttables shprslt sn sv xe tc deleted";
/// Groups that a reader may skip, but whose words people see.
const SEEN: &str = "shpinst footnote annotation";
/// A font's character set, and its code page.
const CHARSETS: [(i32, u16); 14] = [
    (77, 10000),
    (128, 932),
    (129, 949),
    (134, 936),
    (136, 950),
    (161, 1253),
    (162, 1254),
    (163, 1258),
    (177, 1255),
    (178, 1256),
    (186, 1257),
    (204, 1251),
    (222, 874),
    (238, 1250),
];

/// What braces save and restore.
#[derive(Clone, Copy)]
struct Group {
    is_unseen: bool,
    is_in_table: bool,
    font: i32,
    /// How many letters follow a Unicode one, for readers that do not know it.
    stand_ins: usize,
}

struct Reader {
    group: Group,
    outer: Vec<Group>,
    usual: &'static Encoding,
    fonts: HashMap<i32, &'static Encoding>,
    /// Bytes wait here, since one letter may take two.
    bytes: Vec<u8>,
    /// The paragraph or cell so far, in UTF-16, as the format counts.
    words: Vec<u16>,
    cells: Vec<String>,
    to_skip: usize,
    is_optional: bool,
    text: String,
}

pub fn text(mut rest: &[u8]) -> String {
    let mut reader = Reader {
        group: Group { is_unseen: false, is_in_table: false, font: 0, stand_ins: 1 },
        outer: Vec::new(),
        usual: WINDOWS_1252,
        fonts: HashMap::new(),
        bytes: Vec::new(),
        words: Vec::new(),
        cells: Vec::new(),
        to_skip: 0,
        is_optional: false,
        text: String::new(),
    };
    rest = &rest[rest.iter().position(|byte| *byte == b'{').unwrap_or(0)..];
    while let Some(byte) = rest.split_off_first() {
        match byte {
            b'\\' => rest = reader.escape(rest),
            b'{' | b'}' => reader.brace(*byte == b'{'),
            b'\r' | b'\n' | 0 => {}
            _ => reader.byte(*byte),
        }
    }
    reader.end_paragraph();
    table::tidy(&reader.text)
}

impl Reader {
    fn brace(&mut self, opens: bool) {
        self.decode_bytes();
        self.to_skip = 0;
        if opens {
            self.outer.push(self.group);
        } else if let Some(outer) = self.outer.pop() {
            self.group = outer;
        }
    }

    fn byte(&mut self, byte: u8) {
        if self.to_skip > 0 {
            self.to_skip -= 1;
        } else if !self.group.is_unseen {
            self.bytes.push(byte);
        }
    }

    fn decode_bytes(&mut self) {
        let encoding = self.fonts.get(&self.group.font).unwrap_or(&self.usual);
        self.words.extend(encoding.decode_without_bom_handling(&self.bytes).0.encode_utf16());
        self.bytes.clear();
    }

    fn take_words(&mut self) -> String {
        self.decode_bytes();
        String::from_utf16_lossy(&std::mem::take(&mut self.words))
    }

    fn end_paragraph(&mut self) {
        let words = self.take_words();
        self.text += &format!("{words}\n");
    }

    /// Takes what follows a backslash, and returns the rest.
    fn escape<'a>(&mut self, rest: &'a [u8]) -> &'a [u8] {
        let letters = rest.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
        if letters == 0 {
            let coded = || u8::from_str_radix(str::from_utf8(rest.get(1..3)?).ok()?, 16).ok();
            match rest.first() {
                Some(b'\'') => {
                    coded().into_iter().for_each(|byte| self.byte(byte));
                    return rest.get(3..).unwrap_or_default();
                }
                Some(b'*') => self.is_optional = true,
                Some(b'~') => self.byte(b' '),
                Some(b'_') => self.byte(b'-'),
                Some(b'\r' | b'\n') => self.word("par", None),
                Some(byte @ (b'\\' | b'{' | b'}')) => self.byte(*byte),
                _ => {}
            }
            return rest.get(1..).unwrap_or_default();
        }
        let (word, rest) = rest.split_at(letters);
        let sign = usize::from(rest.first() == Some(&b'-'));
        let (number, rest) = rest.split_at(sign + rest[sign..].iter().take_while(|byte| byte.is_ascii_digit()).count());
        let number: Option<i32> = String::from_utf8_lossy(number).parse().ok();
        let rest = rest.strip_prefix(b" ").unwrap_or(rest);
        if word == b"bin" {
            return rest.get(number.unwrap_or(0).max(0) as usize..).unwrap_or_default();
        }
        self.word(&String::from_utf8_lossy(word), number);
        rest
    }

    fn word(&mut self, word: &str, number: Option<i32>) {
        self.decode_bytes();
        let is_among = |list: &str| list.split(' ').any(|listed| listed == word);
        self.group.is_unseen |= std::mem::take(&mut self.is_optional) && !is_among(SEEN);
        self.group.is_unseen |= is_among(UNSEEN) && number != Some(0);
        let number = number.unwrap_or(0);
        match word {
            "ansicpg" => self.usual = codepage::to_encoding(number as u16).unwrap_or(self.usual),
            "f" | "deff" => self.group.font = number,
            "fcharset" => {
                let page = CHARSETS.iter().find(|(charset, _)| *charset == number);
                let encoding = page.and_then(|(_, page)| codepage::to_encoding(*page));
                self.fonts.extend(encoding.map(|encoding| (self.group.font, encoding)));
            }
            "uc" => self.group.stand_ins = number.max(0) as usize,
            "intbl" | "pard" => self.group.is_in_table = word == "intbl",
            _ if self.group.is_unseen => {}
            "u" => {
                // Numbers past 32,767 are written as negative ones.
                self.words.push(number as u16);
                self.to_skip = self.group.stand_ins;
            }
            "par" | "sect" | "page" if !self.group.is_in_table => self.end_paragraph(),
            "cell" => {
                let cell = self.take_words();
                self.cells.push(cell);
            }
            "row" => self.text += &table::row(&std::mem::take(&mut self.cells)),
            _ => self.words.extend(sign_of(word).encode_utf16()),
        }
    }
}

fn sign_of(word: &str) -> &'static str {
    match word {
        "line" | "par" => "\n",
        "tab" | "nestcell" => "\t",
        "emspace" | "enspace" | "footnote" | "annotation" | "shptxt" => " ",
        "emdash" => "—",
        "endash" => "–",
        "bullet" => "•",
        "lquote" => "‘",
        "rquote" => "’",
        "ldblquote" => "“",
        "rdblquote" => "”",
        _ => "",
    }
}
