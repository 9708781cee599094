//! TLS for lagtail's own port.

use anyhow::{Result, anyhow, ensure};
use openssl::ssl::{
    AlpnError, SslAcceptor, SslAcceptorBuilder, SslMethod, SslOptions, SslVerifyMode, SslVersion,
    select_next_proto,
};

use crate::config::{CipherSuite, ServerTls, WebSecurityConfig};

/// `None` for plain HTTP.
pub fn acceptor(config: &WebSecurityConfig) -> Result<Option<SslAcceptor>> {
    let Some((tls, (identity, client_ca))) = config.tls.as_ref().zip(config.key_files()) else {
        return Ok(None);
    };
    let mut builder = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls_server())?;
    let identity = identity.load().map_err(|why| anyhow!(why))?;
    builder.set_certificate(&identity.certificate)?;
    for issuer in identity.issuers {
        builder.add_extra_chain_cert(issuer)?;
    }
    builder.set_private_key(&identity.key)?;

    if let Some(file) = client_ca {
        for ca in file.certificates().map_err(|why| anyhow!(why))? {
            builder.add_client_ca(&ca)?;
            builder.cert_store_mut().add_cert(ca)?;
        }
    }
    let client_auth = tls.client_auth;
    let mut mode = SslVerifyMode::NONE;
    mode.set(SslVerifyMode::PEER, client_auth.is_requested());
    mode.set(
        SslVerifyMode::FAIL_IF_NO_PEER_CERT,
        client_auth.is_required(),
    );
    builder.set_verify_callback(mode, move |valid, _| valid || !client_auth.is_verified());

    builder.set_session_id_context(b"lagtail")?;
    choose_ciphers(&mut builder, tls)?;
    if config.http2 {
        builder.set_alpn_select_callback(|_, offered| {
            select_next_proto(b"\x02h2\x08http/1.1", offered).ok_or(AlpnError::NOACK)
        });
    }
    Ok(Some(builder.build()))
}

fn choose_ciphers(builder: &mut SslAcceptorBuilder, tls: &ServerTls) -> Result<()> {
    let (mut for_tls12, mut for_tls13) = (Vec::new(), Vec::new());
    for &suite in &tls.cipher_suites {
        match suite {
            CipherSuite::Tls12(name) => for_tls12.push(name),
            CipherSuite::Tls13(name) => for_tls13.push(name),
        }
    }
    let mut min_version = tls.min_version;
    if !for_tls12.is_empty() {
        builder.set_cipher_list(&for_tls12.join(":"))?;
    } else if !for_tls13.is_empty() {
        min_version = Some(SslVersion::TLS1_3);
    }
    // As in other exporters, a list without any suite of TLS 1.3 leaves that version alone.
    if !for_tls13.is_empty() {
        builder.set_ciphersuites(&for_tls13.join(":"))?;
    }
    ensure!(
        (min_version, tls.max_version) != (Some(SslVersion::TLS1_3), Some(SslVersion::TLS1_2)),
        "max_version is TLS12, and min_version or cipher_suites allows only TLS13"
    );
    builder.set_min_proto_version(min_version)?;
    builder.set_max_proto_version(tls.max_version)?;

    if !tls.curves.is_empty() {
        builder.set_groups_list(&Vec::from_iter(tls.curves.iter().map(|it| it.0)).join(":"))?;
    }
    if !tls.prefers_client_s_suite {
        builder.set_options(SslOptions::CIPHER_SERVER_PREFERENCE);
    }
    Ok(())
}
