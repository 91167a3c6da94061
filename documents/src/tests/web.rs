use super::*;
use crate::{Served, html, inflate, page};

fn served(bytes: &[u8], content_type: &str, content_encoding: &str) -> Result<String> {
    let (content_type, content_encoding) = (content_type.into(), content_encoding.into());
    page::text(bytes, &Served { address: None, content_type, content_encoding })
}

#[test]
fn a_page_keeps_its_structure_and_whole_links_and_drops_its_scripts() {
    let markup =
        "<title>Club</title><script>track()</script><h2>News</h2><ol start=3><li><a href=../fees>Fees</a></ol>";
    let address = "https://club.example/a/b/".parse().unwrap();
    assert_eq!(html::text(markup, Some(&address)), "Club\n\n## News\n3. Fees <https://club.example/a/fees>");
}

#[test]
fn a_table_keeps_its_columns_across_empty_and_joined_cells() {
    let markup = "<table><tr><th colspan=2>Who<th>Fee<tr><td rowspan=2>Lee<td><td>1<tr><td>Ann<td>2</table>";
    assert_eq!(html::text(markup, None), "| Who | | Fee |\n| Lee | | 1 |\n| Lee | Ann | 2 |");
}

#[test]
fn a_charset_counts_wherever_it_is_stated() {
    let late = format!("<!--{}--><meta charset=koi8-r>да", "-x".repeat(3000));
    let cases =
        [(late.as_str(), "text/html"), ("<?xml encoding='koi8-r'?>да", "text/html"), ("да", "x; charset=KOI8-R")];
    for (markup, content_type) in cases {
        assert_eq!(served(&encoding_rs::KOI8_R.encode(markup).0, content_type, "").unwrap(), "да");
    }
}

#[test]
fn a_compressed_answer_is_unpacked_within_a_limit() {
    let packed = gzip(b"<p>Tide table</p>");
    assert_eq!(served(&packed, "text/html", "GZIP").unwrap(), "Tide table");
    assert_eq!(served(&packed[..12], "text/html", "gzip"), Err(ReadError::Damaged));
    assert_eq!(inflate::bounded(&b"12345"[..], 5).unwrap(), b"12345");
    assert_eq!(inflate::bounded(std::io::repeat(0), 5), Err(ReadError::TooInflated));
}

#[test]
fn a_mail_gives_its_heading_its_body_and_its_attachments() {
    let mail = "From: =?utf-8?Q?Zo=C3=AB?= <z@club.example>\nSubject: Fees\nContent-Type: multipart/mixed; boundary=b\n\n\
        --b\nContent-Type: text/plain; charset=windows-1251\nContent-Transfer-Encoding: quoted-printable\n\n=E4=E0\n\
        --b\nContent-Type: application/rtf\nContent-Disposition: attachment; filename=a.rtf\n\n{\\rtf1 Forty}\n\
        --b\nContent-Type: application/pdf\nContent-Disposition: attachment; filename=b.pdf\n\n%PDF-1.4\n--b--\n";
    let expected = "From: Zoë <z@club.example>\nSubject: Fees\n\nда\n\n## Attachment: a.rtf\nForty\n\n\
        ## Attachment: b.pdf\n[Not read: it is damaged or cut off.]\n";
    assert_eq!(text(mail).unwrap(), expected);
    assert_eq!(text(mail.replace('\n', "\r\n")).unwrap(), expected);
}
