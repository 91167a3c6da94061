//! What people bring: documents, pages, other kinds of message, and skills with scripts.

mod documents;
mod messages;
mod pages;
mod skills;

use crate::rig::*;

/// A PDF of `pages` pages, each of which has this content.
pub fn pdf(content: &str, pages: usize) -> String {
    let kids: Vec<_> = (0..pages).map(|page| format!("{} 0 R", page + 4)).collect();
    let mut objects = vec![
        "<</Type/Catalog/Pages 2 0 R>>".into(),
        format!("<</Type/Pages/Kids[{}]/Count {pages}>>", kids.join(" ")),
        format!("<</Length {}>>\nstream\n{content}\nendstream", content.len()),
    ];
    let font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>";
    objects.resize(3 + pages, format!("<</Type/Page/Parent 2 0 R/MediaBox[0 0 200 20]/Contents 3 0 R{font}>>"));
    let size = objects.len() + 1;
    let (mut file, mut table) = ("%PDF-1.4\n".to_owned(), format!("xref\n0 {size}\n0000000000 65535 f \n"));
    for (object, number) in objects.iter().zip(1..) {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    format!("{file}{table}trailer\n<</Size {size}/Root 1 0 R>>\nstartxref\n{}\n%%EOF", file.len())
}

pub fn printed(text: &str) -> String {
    pdf(&format!("BT /F 12 Tf 20 5 Td ({text}) Tj ET"), 1)
}

#[track_caller]
fn result_of(club: &Club, person: i64, call: Reply) -> String {
    club.ask(person, &[call]).results().remove(0)
}
