//! The words that some embedders expect in front of a text.

/// What a model was trained to see before a query and before a document.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Prefixes {
    pub query: &'static str,
    pub document: &'static str,
}

impl Prefixes {
    pub fn of(model: &str) -> Self {
        let model = model.to_lowercase();
        let (query, document) = if model.contains("nomic") {
            ("search_query: ", "search_document: ")
        } else if model.split(['/', '-', ':']).any(|part| part == "e5") || model.starts_with("multilinguale5") {
            ("query: ", "passage: ")
        } else {
            ("", "")
        };
        Self { query, document }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::embed::recipe::DEFAULT_MODEL;

    #[test]
    fn models_get_the_prefixes_they_were_trained_with() {
        for (model, query) in [
            ("nomic-embed-text:latest", "search_query: "),
            ("intfloat/e5-small-v2", "query: "),
            ("MultilingualE5Small", "query: "),
            (DEFAULT_MODEL, ""),
        ] {
            assert_eq!(Prefixes::of(model).query, query, "{model}");
        }
    }
}
