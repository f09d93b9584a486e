/* The client's side of TLS, from bytes to bytes. Any fault fails the run. */
#pragma once

#include <openssl/types.h>

#include "base/buffer.h"

/* The certificate must be for `host`, from an authority in AWS_CA_BUNDLE or else the system's.
 * NULL is for a server that the benchmark has started, and checks nothing. Free it with SSL_free().
 */
SSL *link_tls_new(const char *host);

/* Replaces the text in `output` with all the records that are due, the handshake's included. */
void link_tls_encrypt(SSL *ssl, struct buffer *output);

/* Takes records, and appends their text. `records` may lie in the spare room of `input`. */
void link_tls_decrypt(SSL *ssl, struct slice records, struct buffer *input);
