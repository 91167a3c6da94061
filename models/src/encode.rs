//! Chooses the provider that writes a request.

use crate::settings::Provider;
use crate::wire::{self, Outbound, RequestParts};
use crate::{anthropic, ollama, openai, responses};

pub(crate) fn for_provider(parts: &RequestParts) -> Outbound {
    let mut outbound = match parts.config.provider {
        Provider::OpenAi | Provider::Local => openai::encode(parts),
        Provider::Responses => responses::encode(parts),
        Provider::Anthropic => anthropic::encode(parts),
        Provider::Ollama => ollama::encode(parts),
    };
    outbound.body = wire::without_nulls(outbound.body);
    outbound
}
