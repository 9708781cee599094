/* Sorts the release's code by when it runs. Linux maps a program in pieces of 64 KiB or more, so
   idle code that lies between busy functions is held in memory too. The first pattern that matches
   decides, and one that goes out of date only costs memory. */
SECTIONS {
  .text.sorted : {
    /* Small helpers, which are named after any one of their users. */
    *(.text.*raw_vec* .text.*hashbrown* .text.*4hash* .text.*4core3str* .text.*4http6header*)
    *(.text.*MakeErasedHandler*clone_box* .text.*MakeErasedHandler*into_route*)
    /* What OpenSSL runs even where nothing uses TLS. */
    *openssl_sys*:*err*(.text*)
    *openssl_sys*:*conf*(.text*)
    *openssl_sys*:*rand*(.text*)
    *openssl_sys*:*-lib-*prov*(.text*)
    *openssl_sys*:*-lib-property*(.text*)
    *openssl_sys*:*-lib-core_*(.text*)
    *openssl_sys*:*-lib-ciphercommon*(.text*)
    *openssl_sys*:*-lib-evp_*(.text*)
    *openssl_sys*:*(.text.CRYPTO_* .text.OPENSSL_* .text.EVP_* .text.evp_* .text.OSSL_PARAM_*)
    *openssl_sys*:*(.text.BIO_* .text.*_get_params .text.*drbg* .text.ossl_prop* .text.ossl_ht_*)
    *openssl_sys*:*(.text.OBJ_* .text.BUF_* .text.file_* .text.*_ctx_params)

    /* Signing in. */
    *(.text.*reqsign* .text.*azure* .text.*typespec* .text.*ureq* .text.*kafka4auth*)
    *(.text.*num_bigint* .text.*3rsa* .text.*quick_xml* .text.*3url* .text.*idna* .text.*jiff*)
    /* Pages, the API and the commands. */
    *(.text.*3web4page* .text.*3web3api* .text.*3web7in_turn* .text.*lagtail6report*)
    *(.text.*schemars* .text.*_2h2* .text.*tokio_openssl* .text.*clap_complete* .text.*comfy_table*)
    *(.text.*3cli6tables* .text.*3cli4wait* .text.*3cli5check* .text.*3cli6direct*)
    *(.text.*3cli6remote* .text.*7monitor5check* .text.*7openapi* .text.*serde_core3ser*)
    /* Other sources, and files. */
    *(.text.*zookeeper_client* .text.*lagtail9zookeeper* .text.*lagtail7history* .text.*rusqlite*)
    *(.text.*6config14command_config* .text.*4sha2* .text.*4time7parsing* .text.*3der*)
    *(.text.*yaml* .text.*encoding_rs* .text.*aho_corasick* .text.*3ini* .text.*4keys7formats*)
    /* Errors and panics. */
    *(.text.*3fmt5Debug* .text.*gimli* .text.*addr2line* .text.*anyhow*)
    /* The parts of librdkafka for its own tests, for producers and for members of groups. */
    *rdkafka_sys*:*mock*(.text*)
    *rdkafka_sys*:*unittest*(.text*)
    *rdkafka_sys*:*share*(.text*)
    *rdkafka_sys*:*txnmgr*(.text*)
    *rdkafka_sys*:*writer*(.text*)
    *rdkafka_sys*:*lz4*(.text*)
  }
}
INSERT AFTER .text;
