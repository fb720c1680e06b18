/* hiredis's own contexts check a certificate's chain but not its name, so we make ours. */
#include "daemon/net/redis/tls.h"

#include <hiredis/hiredis_ssl.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

const char *redis_tls_take_fault(void) {
    unsigned long code = ERR_get_error();
    ERR_clear_error();
    if (code != 0 && ERR_SYSTEM_ERROR(code))
        return strerror(ERR_GET_REASON(code));
    return code != 0 ? ERR_reason_error_string(code) : NULL;
}

static bool check_load(int result, const char *what, error *err) {
    const char *fault = redis_tls_take_fault();
    return result == 1 || fail(err, ERROR_USAGE, "the Redis URL: cannot use %s: %s", what,
                               fault ? fault : "it is not PEM");
}

static bool load_files(SSL_CTX *tls, const redis_url *url, error *err) {
    const char *ca = url->ca_file.data, *cert = url->cert_file.data, *key = url->key_file.data;
    bool trusts = url->ca_file.size > 0
                      ? check_load(SSL_CTX_load_verify_locations(tls, ca, NULL), ca, err)
                      : check_load(SSL_CTX_set_default_verify_paths(tls), "the system's CAs", err);
    return trusts &&
           (url->cert_file.size == 0 ||
            (check_load(SSL_CTX_use_certificate_chain_file(tls, cert), cert, err) &&
             check_load(SSL_CTX_use_PrivateKey_file(tls, key, SSL_FILETYPE_PEM), key, err)));
}

redis_tls *redis_tls_create(const redis_url *url, error *err) {
    SSL_CTX *tls = SSL_CTX_new(TLS_client_method());
    if (!check_load(tls != NULL, "TLS", err))
        return NULL;
    SSL_CTX_set_min_proto_version(tls, TLS1_2_VERSION);
    SSL_CTX_set_verify(tls, SSL_VERIFY_PEER, NULL);
    if (load_files(tls, url, err))
        return tls;
    SSL_CTX_free(tls);
    return NULL;
}

void redis_tls_destroy(redis_tls *tls) {
    SSL_CTX_free(tls);
}

/* Clusters and sentinels announce IP addresses, which certificates seldom have. */
static bool expect_name(SSL *ssl, const redis_url *url, const redis_node *node) {
    const char *names[] = {node->address.host, url->seeds[0].host};
    redis_node parsed;
    error is_a_name;
    for (size_t i = 0; i < 2; i++)
        if (!redis_node_find(span_of(names[i]), 1, false, &parsed, &is_a_name))
            return SSL_set_tlsext_host_name(ssl, names[i]) && SSL_set1_host(ssl, names[i]);
    return X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), node->number);
}

bool redis_tls_start(redis_tls *tls, const redis_url *url, const redis_node *node,
                     redisContext *connection, error *err) {
    SSL *ssl = SSL_new(tls);
    if (ssl && expect_name(ssl, url, node) && redisInitiateSSL(connection, ssl) == REDIS_OK)
        return true;
    SSL_free(ssl);
    return fail(err, ERROR_UNAVAILABLE, "%s",
                connection->err ? connection->errstr : "cannot begin TLS");
}
