//! The fields of a server's question, and what a typed answer means for each.

use circlet_core::text;
use serde_json::{Value, json};

const YES: [&str; 6] = ["yes", "y", "true", "ok", "да", "д"];
const NO: [&str; 5] = ["no", "n", "false", "нет", "н"];

#[derive(Clone)]
pub(super) struct Field {
    pub name: String,
    pub is_required: bool,
    schema: Value,
}

impl Field {
    pub fn all_of(form: &Value) -> Vec<Self> {
        let is_required = |name: &str| form["required"].as_array().is_some_and(|names| names.contains(&name.into()));
        let field = |(name, schema): (&String, &Value)| Self {
            name: name.clone(),
            is_required: is_required(name),
            schema: schema.clone(),
        };
        form["properties"].as_object().into_iter().flatten().map(field).collect()
    }

    /// For a question without fields, which can only be agreed to.
    pub fn consent() -> Self {
        Self { name: String::new(), is_required: true, schema: json!({"type": "boolean"}) }
    }

    /// Each value that may be chosen, with what it is called.
    fn choices(&self) -> Vec<(&Value, &str)> {
        let one = self.schema.get("items").unwrap_or(&self.schema);
        let listed = ["enum", "oneOf", "anyOf"].iter().filter_map(|key| one[key].as_array()).flatten();
        let values = listed.map(|choice| (choice.get("const").unwrap_or(choice), choice["title"].as_str()));
        values.filter_map(|(value, title)| Some((value, title.or(value.as_str())?))).collect()
    }

    pub fn label(&self) -> String {
        let choices: Vec<_> = self.choices().into_iter().map(|(_, title)| title).collect();
        let kind = match self.schema["type"].as_str() {
            _ if !choices.is_empty() => choices.join(" / "),
            Some("boolean") => "yes / no".into(),
            Some(kind @ ("integer" | "number")) => kind.into(),
            _ => self.schema["format"].as_str().unwrap_or_default().into(),
        };
        let parts = [
            self.schema["title"].as_str().unwrap_or(&self.name),
            self.schema["description"].as_str().unwrap_or_default(),
            &kind,
        ];
        text::excerpt(&parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · "), 600)
    }

    /// `None` when the words do not fit the field.
    pub fn read(&self, words: &str) -> Option<Value> {
        let choices = self.choices();
        let chosen = |word: &str| {
            let is = |name: &str| name.to_lowercase() == word.trim().to_lowercase();
            choices
                .iter()
                .find(|(value, title)| is(title) || value.as_str().is_some_and(is))
                .map(|(value, _)| (*value).clone())
        };
        let value = match self.schema["type"].as_str() {
            Some("array") => words.split(',').map(chosen).collect::<Option<_>>()?,
            _ if !choices.is_empty() => chosen(words)?,
            Some("boolean") => {
                let word = words.trim_end_matches(['.', '!']).to_lowercase();
                (YES.contains(&&*word) || NO.contains(&&*word)).then(|| YES.contains(&&*word))?.into()
            }
            Some("integer" | "number") => Value::Number(words.parse().ok()?),
            _ => words.into(),
        };
        let fits = jsonschema::validator_for(&self.schema).map_or(true, |validator| validator.is_valid(&value));
        Some(value).filter(|_| fits && !words.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_is_read_as_its_field_wants_it() {
        let sizes = json!([{"const": "s", "title": "Small"}, {"const": "l", "title": "Large"}]);
        for (schema, fitting, value, unfit) in [
            (json!({"type": "boolean"}), "Да!", json!(true), "perhaps"),
            (json!({"type": "integer", "maximum": 8}), "4", json!(4), "9"),
            (json!({"type": "string", "oneOf": sizes}), "large", json!("l"), "huge"),
            (
                json!({"type": "array", "items": {"enum": ["Ham", "Egg"]}}),
                "egg, ham",
                json!(["Egg", "Ham"]),
                "egg, jam",
            ),
            (json!({"type": "string"}), "007", json!("007"), ""),
        ] {
            let field = Field { schema, ..Field::consent() };
            assert_eq!((field.read(fitting), field.read(unfit)), (Some(value), None));
        }
    }
}
