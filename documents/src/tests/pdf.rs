use super::*;
use crate::scanned_page;

/// `page` holds more entries for each page's dictionary.
fn pdf(content: &str, page: &str, pages: usize) -> String {
    let kids: Vec<_> = (0..pages).map(|page| format!("{} 0 R", page + 4)).collect();
    let font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Courier>>>>>>";
    let mut objects = vec![
        "<</Type/Catalog/Pages 2 0 R>>".into(),
        format!("<</Type/Pages/Kids[{}]/Count {pages}>>", kids.join(" ")),
        format!("<</Length {}>>\nstream\n{content}\nendstream", content.len()),
    ];
    objects.resize(3 + pages, format!("<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 3 0 R{font}{page}>>"));
    let objects: String =
        objects.iter().zip(1..).map(|(object, at)| format!("{at} 0 obj\n{object}\nendobj\n")).collect();
    // Without a table of offsets, as after a careless edit.
    format!("%PDF-1.4\n{objects}trailer\n<</Root 1 0 R>>\n%%EOF")
}

/// Each letter is 6 points wide.
fn at(x: usize, y: usize, words: &str) -> String {
    format!("BT /F 10 Tf {x} {y} Td ({words}) Tj ET\n")
}

fn text_of_page(content: &str) -> String {
    text(pdf(content, "", 1)).unwrap()
}

#[test]
fn letters_placed_one_by_one_and_out_of_order_become_words() {
    let letters = "Spring regatta".char_indices().filter(|(_, letter)| *letter != ' ');
    let title: String = letters.map(|(index, letter)| at(50 + index * 6, 700, &letter.to_string())).collect();
    assert_eq!(text_of_page(&(at(50, 688, "At noon") + &title)), "Spring regatta\nAt noon\n");
}

#[test]
fn prose_is_read_column_by_column_and_a_table_row_by_row() {
    let column = |x, words: &str| (0..3).map(|row| at(x, 700 - row * 12, &format!("{words}{row}"))).collect::<String>();
    let order = |text: String| text.split_whitespace().filter(|word| word.len() == 2).collect::<String>();
    let prose = column(50, "some longer line here L") + &column(300, "some longer line here R");
    assert_eq!(order(text_of_page(&prose)), "L0L1L2R0R1R2");
    assert_eq!(order(text_of_page(&(column(50, "L") + &column(300, "R")))), "L0R0L1R1L2R2");
}

#[test]
fn a_word_divided_at_the_end_of_a_line_is_whole_and_a_code_keeps_its_hyphen() {
    let lines = ["The re-", "gatta is well-", "known, as well-known as AB-", "12."];
    let content: String = lines.iter().zip(0..).map(|(line, row)| at(50, 700 - row * 12, line)).collect();
    assert_eq!(text_of_page(&content), "The regatta\nis well-known,\nas well-known as AB-\n12.\n");
}

#[test]
fn a_glyph_without_a_meaning_loses_nothing_else() {
    let read = text_of_page(&at(50, 700, r"before \001 after"));
    assert!(read.starts_with("before") && read.ends_with("after\n"), "{read}");
}

#[test]
fn a_form_gives_its_answers_with_their_names() {
    let fields = r"/Annots[<</Subtype/Widget/FT/Tx/T(Name)/V<FEFF0410043D044F>>>
        <</Subtype/Widget/Parent<</FT/Btn/T(Paid)/V/Yes>>>> <</Subtype/Widget/FT/Ch/T(Boat)/V(2)/Opt[[(2)(Petrel)]]>>]";
    let expected = "Entry\n[Form field] Name: Аня\n[Form field] Paid: ticked (Yes)\n[Form field] Boat: Petrel\n";
    assert_eq!(text(pdf(&at(50, 700, "Entry"), fields, 1)).unwrap(), expected);
}

#[test]
fn a_page_that_a_picture_covers_is_a_scan_and_one_with_a_logo_is_not() {
    let picture = |side| format!("q {side} 0 0 {side} 0 0 cm BI /W 1 /H 1 /CS /G /BPC 8 /F /AHx ID 00> EI Q\n");
    let first_line = |side| scanned_page(text_of_page(&(picture(side) + &at(50, 700, "Received"))).lines().next()?);
    assert_eq!([600, 40].map(first_line), [Some(1), None]);
}

#[test]
fn pages_are_numbered_up_to_the_limit() {
    assert!(text(pdf("", "", 3000)).unwrap().ends_with("[Page 3000]\n"));
    assert_eq!(text(pdf("", "", 3001)), Err(ReadError::TooManyPages));
}

#[test]
fn a_stopped_turn_reads_nothing() {
    let (file, stop) = (pdf(&at(50, 700, "Entry"), "", 1), Stop::default());
    assert_eq!(read(file.as_bytes(), &stop).unwrap().text, "Entry\n");
    drop(stop.on_drop());
    assert_eq!(read(file.as_bytes(), &stop).unwrap_err(), ReadError::Stopped);
}
