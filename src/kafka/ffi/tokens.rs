//! Hands bearer tokens to a client. The rdkafka crate's own way passes no SASL extensions.

use std::ffi::{CString, c_char};

use rdkafka::bindings::*;

use super::pointers::{c_string, outcome, text};
use crate::core::base::time::WallTime;
use crate::kafka::client::Client;

impl Client {
    pub(in crate::kafka) fn set_token(
        &self,
        token: &str,
        expires_at: WallTime,
        extensions: &[(String, String)],
    ) -> Result<(), String> {
        let token = c_string(token);
        let keys_and_values: Vec<CString> = extensions
            .iter()
            .flat_map(|(key, value)| [c_string(key), c_string(value)])
            .collect();
        let mut pointers: Vec<_> = keys_and_values.iter().map(|text| text.as_ptr()).collect();
        let mut error: [c_char; 512] = [0; 512];
        // SAFETY: the client is live, every string outlives the call and is copied, and both
        // lengths are those of their arrays.
        let code = unsafe {
            rd_kafka_oauthbearer_set_token(
                self.native(),
                token.as_ptr(),
                expires_at.unix_millis(),
                c"lagtail".as_ptr(),
                pointers.as_mut_ptr(),
                pointers.len(),
                error.as_mut_ptr(),
                error.len(),
            )
        };
        // SAFETY: librdkafka ends what it writes there with a zero.
        outcome(code).map_err(|_| unsafe { text(error.as_ptr()) }.to_string())
    }

    /// librdkafka passes the reason on as an error event.
    pub(in crate::kafka) fn report_token_failure(&self, why: &str) {
        let why = c_string(why);
        // SAFETY: the client is live, and the text is copied.
        unsafe { rd_kafka_oauthbearer_set_token_failure(self.native(), why.as_ptr()) };
    }
}
