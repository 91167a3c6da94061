//! Makes the calls that the encryption library asks for, and hands it the answers.

use super::api::Api;
use crate::channels::shared::http::Failure;
use anyhow::Result;
use matrix_sdk_crypto::OlmMachine;
use matrix_sdk_crypto::types::requests::{AnyOutgoingRequest, KeysQueryRequest, OutgoingRequest, ToDeviceRequest};
use reqwest::Method;
use ruma::api::IncomingResponse;
use ruma::api::client::keys::{claim_keys, get_keys, upload_keys, upload_signatures};
use ruma::api::client::message::send_message_event;
use ruma::api::client::to_device::send_event_to_device;
use ruma::{OwnedUserId, TransactionId};
use serde_json::{Value, json};

/// How long the homeserver may wait for another server's keys, in milliseconds.
const FEDERATION_TIMEOUT: u32 = 10_000;

#[derive(Clone, Copy)]
pub struct KeyRequests<'a> {
    pub api: &'a Api,
    pub machine: &'a OlmMachine,
}

impl KeyRequests<'_> {
    pub async fn send_all(self) -> Result<()> {
        for request in self.machine.outgoing_requests().await? {
            self.send(&request).await?;
        }
        Ok(())
    }

    /// Only those that ask for people's devices.
    pub async fn send_queries(self) -> Result<()> {
        for request in self.machine.outgoing_requests().await? {
            if let AnyOutgoingRequest::KeysQuery(query) = request.request() {
                self.query(request.request_id(), query).await?;
            }
        }
        Ok(())
    }

    pub async fn send(self, request: &OutgoingRequest) -> Result<()> {
        let id = request.request_id();
        match request.request() {
            AnyOutgoingRequest::KeysUpload(upload) => self.upload(id, upload).await,
            AnyOutgoingRequest::KeysQuery(query) => self.query(id, query).await,
            AnyOutgoingRequest::KeysClaim(claim) => self.claim(id, claim).await,
            AnyOutgoingRequest::ToDeviceRequest(message) => self.send_to_devices(id, message).await,
            AnyOutgoingRequest::SignatureUpload(upload) => {
                Ok(self.machine.mark_request_as_sent(id, &self.upload_signatures(upload).await?).await?)
            }
            // These are steps of verifying by emoji, which takes a person to compare them.
            AnyOutgoingRequest::RoomMessage(_) => {
                let unsent = send_message_event::v3::Response::new(ruma::owned_event_id!("$unsent"));
                Ok(self.machine.mark_request_as_sent(id, &unsent).await?)
            }
        }
    }

    async fn post<T: IncomingResponse>(self, segments: &[&str], body: Value) -> Result<T> {
        let answer = self.api.call(Method::POST, segments, &body).await?;
        let read = T::try_from_http_response(axum::http::Response::new(answer.body));
        read.map_err(|error| anyhow::anyhow!("the homeserver's answer about keys cannot be read: {error}"))
    }

    async fn upload(self, id: &TransactionId, upload: &upload_keys::v3::Request) -> Result<()> {
        let mut body = json!({"one_time_keys": upload.one_time_keys, "fallback_keys": upload.fallback_keys});
        if let Some(keys) = &upload.device_keys {
            body["device_keys"] = json!(keys);
        }
        let is_known = |error: &anyhow::Error| matches!(error.downcast_ref(), Some(Failure::Refused { words, .. }) if words.contains("already exists"));
        let answer = match self.post(&["keys", "upload"], body).await {
            // A store from a backup numbers its keys as it has before. The next ones will be past those.
            Err(error) if is_known(&error) => upload_keys::v3::Response::new(Default::default()),
            outcome => outcome?,
        };
        Ok(self.machine.mark_request_as_sent(id, &answer).await?)
    }

    pub async fn query(self, id: &TransactionId, query: &KeysQueryRequest) -> Result<()> {
        let body = json!({"device_keys": query.device_keys, "timeout": FEDERATION_TIMEOUT});
        let answer: get_keys::v3::Response = self.post(&["keys", "query"], body).await?;
        Ok(self.machine.mark_request_as_sent(id, &answer).await?)
    }

    /// Makes a session with each of their devices that has none.
    pub async fn open_sessions(self, users: &[OwnedUserId]) -> Result<()> {
        let Some((id, claim)) = self.machine.get_missing_sessions(users.iter().map(AsRef::as_ref)).await? else {
            return Ok(());
        };
        self.claim(&id, &claim).await
    }

    async fn claim(self, id: &TransactionId, claim: &claim_keys::v3::Request) -> Result<()> {
        let body = json!({"one_time_keys": claim.one_time_keys, "timeout": FEDERATION_TIMEOUT});
        let answer: claim_keys::v3::Response = self.post(&["keys", "claim"], body).await?;
        Ok(self.machine.mark_request_as_sent(id, &answer).await?)
    }

    pub async fn send_to_devices(self, id: &TransactionId, message: &ToDeviceRequest) -> Result<()> {
        let segments = ["sendToDevice", &message.event_type.to_string(), message.txn_id.as_str()];
        self.api.call(Method::PUT, &segments, &json!({"messages": message.messages})).await?;
        Ok(self.machine.mark_request_as_sent(id, &send_event_to_device::v3::Response::new()).await?)
    }

    pub async fn upload_signatures(
        self,
        upload: &upload_signatures::v3::Request,
    ) -> Result<upload_signatures::v3::Response> {
        self.post(&["keys", "signatures", "upload"], json!(upload.signed_keys)).await
    }
}
