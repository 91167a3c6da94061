use super::*;
use crate::workbook;
use rust_xlsxwriter::{ExcelDateTime, Format as Style, Workbook};

fn zipped(parts: &[(&str, &str)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in parts {
        zip.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(content.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// Each relation has its kind for an id.
fn relations(targets: &[(&str, &str)]) -> String {
    let one =
        |(kind, target): &(&str, &str)| format!(r#"<Relationship Id="{kind}" Type="x/{kind}" Target="{target}"/>"#);
    format!("<Relationships>{}</Relationships>", targets.iter().map(one).collect::<String>())
}

fn docx(body: &str) -> Vec<u8> {
    let numbering = r#"<numbering><abstractNum abstractNumId="0">
        <lvl><numFmt val="decimal"/><lvlText val="%1."/></lvl><lvl><numFmt val="lowerLetter"/><lvlText val="(%2)"/></lvl>
        </abstractNum><num numId="1"><abstractNumId val="0"/></num></numbering>"#;
    zipped(&[
        ("_rels/.rels", &relations(&[("officeDocument", "word/main.xml")])),
        ("word/_rels/main.xml.rels", &relations(&[("numbering", "n.xml"), ("styles", "s.xml"), ("comments", "c.xml")])),
        ("word/n.xml", numbering),
        ("word/s.xml", r#"<styles><style styleId="Titre2"><name val="heading 2"/></style></styles>"#),
        ("word/c.xml", r#"<comments><comment author="Treasurer"><p><t>Too low</t></p></comment></comments>"#),
        ("word/main.xml", &format!("<document><body>{body}</body></document>")),
    ])
}

#[test]
fn a_word_file_keeps_its_headings_numbers_tables_and_comments() {
    let clause = |level, words| {
        format!(r#"<p><pPr><numPr><ilvl val="{level}"/><numId val="1"/></numPr></pPr><t>{words}</t></p>"#)
    };
    let body = [
        r#"<p><pPr><pStyle val="Titre2"/></pPr><r><t>Ru</t></r><r><t>les</t></r><del><t> draft</t></del></p>"#.into(),
        clause(0, "Fees"),
        clause(1, "Adults"),
        clause(0, "Keys"),
        "<tbl><tr><tc><t>Ann</t></tc><tc/><tc><t>a|b</t></tc></tr></tbl>".into(),
    ];
    let expected = "## Rules\n1. Fees\n  (a) Adults\n2. Keys\n\n| Ann | | a\\|b |\n\n[Comments]\nTreasurer: Too low";
    assert_eq!(text(docx(&body.concat())).unwrap(), expected);
}

#[test]
fn parts_are_found_under_the_names_that_windows_programs_give_them() {
    let main = relations(&[("officeDocument", "word/main.xml")]);
    let file = zipped(&[("_rels\\.rels", &main), ("Word\\Main.xml", "<document><p><t>Rules</t></p></document>")]);
    assert_eq!(text(file).unwrap(), "Rules");
}

#[test]
fn deep_markup_still_gives_its_words_and_a_cut_file_is_called_damaged() {
    let deep = docx(&format!("{}<t>bottom</t>{}", "<sdt>".repeat(900), "</sdt>".repeat(900)));
    assert!(read(&deep, &Stop::default()).unwrap().text.starts_with("bottom"));
    assert_eq!(text(&deep[..deep.len() / 2]), Err(ReadError::Damaged));
    assert_eq!(text(zipped(&[("notes.txt", "an archive")])), Err(ReadError::Unknown));
}

#[test]
fn slides_come_in_the_order_shown_with_their_notes() {
    let file = zipped(&[
        ("_rels/.rels", &relations(&[("officeDocument", "ppt/show.xml")])),
        ("ppt/show.xml", r#"<show xmlns:r="r"><sldId id="9" r:id="late"/><sldId id="8" r:id="early"/></show>"#),
        ("ppt/_rels/show.xml.rels", &relations(&[("early", "1.xml"), ("late", "2.xml")])),
        ("ppt/1.xml", "<sld><p><t>Budget</t></p></sld>"),
        ("ppt/2.xml", "<sld><p><t>Welcome</t></p></sld>"),
        ("ppt/_rels/1.xml.rels", &relations(&[("notesSlide", "../notes/1.xml")])),
        ("notes/1.xml", "<notes><p><t>Speak slowly</t></p></notes>"),
    ]);
    assert_eq!(text(file).unwrap(), "## Slide 1\nWelcome\n\n## Slide 2\nBudget\n\n[Notes]\nSpeak slowly");
}

#[test]
fn an_open_document_is_read_unless_it_has_a_password() {
    let content = r#"<body><h outline-level="2">Plan</h><list-item><p>Sand<s c="2"/>hull</p></list-item>
        <table><table-row><table-cell number-columns-repeated="2"/><table-cell><p>7</p></table-cell></table-row></table></body>"#;
    assert_eq!(text(zipped(&[("content.xml", content)])).unwrap(), "## Plan\n- Sand  hull\n\n| | | 7 |");
    let locked = zipped(&[("content.xml", "?"), ("META-INF/manifest.xml", "<file><encryption-data/></file>")]);
    assert_eq!(text(locked), Err(ReadError::Locked));
}

#[test]
fn a_book_follows_its_spine_and_names_a_missing_chapter() {
    let package = r#"<package><title>Tides</title><item id="a" href="a%20b.xhtml"/><item id="b" href="b.xhtml"/>
        <item id="c" href="c.xhtml"/><itemref idref="b"/><itemref idref="a"/><itemref idref="c"/></package>"#;
    let book = zipped(&[
        ("META-INF/container.xml", r#"<rootfile full-path="book/content.opf"/>"#),
        ("book/content.opf", package),
        ("book/a b.xhtml", "<html><head><title/></head><body><p>Ebb</p></body></html>"),
        ("book/b.xhtml", "<p>Flood</p>"),
    ]);
    assert_eq!(text(book).unwrap(), "Tides\n\nFlood\n\nEbb\n\n[A chapter is missing from the file.]\n");
}

#[test]
fn a_sheet_has_its_name_its_dates_and_no_empty_rows() {
    let mut book = Workbook::new();
    let sheet = book.add_worksheet().set_name("Dues").unwrap();
    let (day, style) = (ExcelDateTime::from_ymd(2026, 3, 14).unwrap(), Style::new().set_num_format("dd/mm/yy"));
    sheet.write(2, 1, "Ann").unwrap().write_with_format(2, 2, &day, &style).unwrap();
    sheet.write(1_000_000, 16_000, 0.1 + 0.2).unwrap();
    let expected = "## Sheet: Dues\n| Ann | 2026-03-14 | |\n| | | 0.3 |\n";
    assert_eq!(text(book.save_to_buffer().unwrap()).unwrap(), expected);
}

#[test]
fn an_office_file_with_a_password_or_of_the_old_kind_says_so() {
    let with_stream = |name: &str| {
        let mut file = [&b"\xd0\xcf\x11\xe0"[..], &[0; 124]].concat();
        file.extend(name.encode_utf16().flat_map(u16::to_le_bytes));
        text(file)
    };
    let causes = [ReadError::Locked, ReadError::Outdated, ReadError::Damaged];
    assert_eq!(["EncryptedPackage", "WordDocument", "Workbook"].map(with_stream), causes.map(Err));
}

#[test]
fn rich_text_follows_its_code_pages_and_keeps_its_rows() {
    let file = br"{\rtf1\ansi\ansicpg1252{\fonttbl{\f0 Arial;}{\f1\fcharset204 Arial;}}{\*\generator Pad;}
caf\'e9 {\f1\'e4\'e0} \u8364?5\par\trowd\intbl Ann\cell 12\cell\row\pard End}";
    assert_eq!(text(file).unwrap(), "café да €5\n| Ann | 12 |\nEnd");
}

#[test]
fn rows_in_any_spelling_make_the_same_workbook() {
    let spellings = [
        "Name,Due\n\"Lee, Ann\",12.5\n",
        "\u{feff}Name;Due\r\nLee, Ann;12.5\r\n",
        "Name\tDue\nLee, Ann\t12.5",
        r#"[["Name", "Due"], ["Lee, Ann", 12.5]]"#,
        r#"{"Sheet1": [["Name", "Due"], ["Lee, Ann", 12.5]]}"#,
    ];
    for rows in spellings {
        assert_eq!(text(workbook(rows).unwrap()).unwrap(), "## Sheet: Sheet1\n| Name | Due |\n| Lee, Ann | 12.5 |\n");
    }
}

#[test]
fn in_a_workbook_text_stays_text() {
    use calamine::{Data, Reader, Xlsx};
    let texts = ["=HYPERLINK(A1)", "+4712345678", "007", "4111111111111111", "1e5", "@home"];
    let mut book = Xlsx::new(Cursor::new(workbook(&(texts.join(",") + ",12")).unwrap())).unwrap();
    let expected = texts.map(|text| Data::String(text.into())).into_iter().chain([Data::Float(12.0)]);
    assert_eq!(book.worksheet_range("Sheet1").unwrap().rows().next().unwrap(), Vec::from_iter(expected));
    assert!(book.worksheet_formula("Sheet1").unwrap().is_empty());
}
