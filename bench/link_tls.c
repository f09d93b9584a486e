#include "bench/link_tls.h"

#include <openssl/ssl.h>

#include "bench/fail.h"
#include "protocol/pem.h"

static void check(SSL *ssl, int result) {
    if (result > 0 || SSL_get_error(ssl, result) == SSL_ERROR_WANT_READ)
        return;
    long verdict = SSL_get_verify_result(ssl);
    if (SSL_get_verify_mode(ssl) != SSL_VERIFY_NONE && verdict != X509_V_OK)
        fail("the server's certificate is refused: %s; AWS_CA_BUNDLE can name its authority",
             X509_verify_cert_error_string(verdict));
    fail("TLS with the server has failed: %s", openssl_reason());
}

static SSL_CTX *make_context(bool verifies) {
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    if (!context || !verifies)
        return context;
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    const char *bundle = g_getenv("AWS_CA_BUNDLE");
    if (!bundle || !*bundle)
        SSL_CTX_set_default_verify_paths(context);
    else if (!SSL_CTX_load_verify_file(context, bundle))
        fail("cannot use %s, which AWS_CA_BUNDLE names: %s", bundle, openssl_reason());
    return context;
}

SSL *link_tls_new(const char *host) {
    /* A run's servers are all its own, or all the user's. */
    static SSL_CTX *context;
    if (!context)
        context = make_context(host != NULL);
    SSL *ssl = SSL_new(context);
    if (!ssl || (host && !SSL_set1_host(ssl, host)) ||
        (host && !g_hostname_is_ip_address(host) && !SSL_set_tlsext_host_name(ssl, host)))
        fail("cannot start TLS: %s", openssl_reason());
    SSL_set_bio(ssl, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    check(ssl, SSL_connect(ssl));
    return ssl;
}

void link_tls_encrypt(SSL *ssl, struct buffer *output) {
    if (output->size > 0)
        check(ssl, SSL_write(ssl, output->data, (int)output->size));
    output->size = 0;
    int size = BIO_pending(SSL_get_wbio(ssl));
    if (size > 0)
        BIO_read(SSL_get_wbio(ssl), buffer_extend(output, size), size);
}

void link_tls_decrypt(SSL *ssl, struct slice records, struct buffer *input) {
    BIO_write(SSL_get_rbio(ssl), records.data, (int)records.size);
    while (BIO_pending(SSL_get_rbio(ssl)) > 0) {
        int size = SSL_read(ssl, buffer_reserve(input, SSL3_RT_MAX_PLAIN_LENGTH),
                            SSL3_RT_MAX_PLAIN_LENGTH);
        check(ssl, size);
        input->size += MAX(size, 0);
    }
}
