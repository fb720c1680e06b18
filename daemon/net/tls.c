#include "daemon/net/tls.h"

#include "base/files.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

enum { LARGEST_FILE = 4 << 20 };

/* In place of a prompt for a key's password. */
static char no_password[] = "";

static bool refuse(const char *what, error *err) {
    ERR_clear_error();
    return fail(err, ERROR_USAGE, "%s", what);
}

typedef int certificate_use(SSL_CTX *context, X509 *certificate, size_t number);

static int add_to_chain(SSL_CTX *context, X509 *certificate, size_t number) {
    return number == 0 ? SSL_CTX_use_certificate(context, certificate)
                       : (int)SSL_CTX_add1_chain_cert(context, certificate);
}

static int trust(SSL_CTX *context, X509 *certificate, size_t number) {
    (void)number;
    return X509_STORE_add_cert(SSL_CTX_get_cert_store(context), certificate);
}

static bool use_certificates(SSL_CTX *context, const char *text, certificate_use *use, error *err) {
    if (!text)
        return true;
    BIO *in = BIO_new_mem_buf(text, -1);
    size_t count = 0;
    bool ok = in != NULL;
    for (X509 *each; ok && (each = PEM_read_bio_X509(in, NULL, NULL, no_password)); X509_free(each))
        ok = use(context, each, count++) == 1;
    BIO_free(in);
    bool is_at_end = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
    ERR_clear_error();
    if (count == 0)
        return refuse("it holds no usable certificate in PEM", err);
    return (ok && is_at_end) || refuse("one of its certificates is damaged or unusable", err);
}

static bool use_key(SSL_CTX *context, const char *text, error *err) {
    if (!text)
        return true;
    BIO *in = BIO_new_mem_buf(text, -1);
    EVP_PKEY *key = in ? PEM_read_bio_PrivateKey(in, NULL, NULL, no_password) : NULL;
    bool fits =
        key && SSL_CTX_use_PrivateKey(context, key) == 1 && SSL_CTX_check_private_key(context) == 1;
    const char *fault = key ? "it is not the key of that certificate"
                            : "it holds no private key in PEM, or one with a password";
    EVP_PKEY_free(key);
    BIO_free(in);
    return fits || refuse(fault, err);
}

/* `names` are for errors. */
static SSL_CTX *create(const rpc_tls *texts, rpc_tls names, error *err) {
    SSL_CTX *context = SSL_CTX_new(TLS_server_method());
    if ((context || refuse("cannot set TLS up", err)) &&
        (use_certificates(context, texts->certificates, add_to_chain, err) ||
         fail_at(err, "%s", names.certificates)) &&
        (use_key(context, texts->key, err) || fail_at(err, "%s", names.key)) &&
        (use_certificates(context, texts->authorities, trust, err) ||
         fail_at(err, "%s", names.authorities)))
        return context;
    SSL_CTX_free(context);
    return NULL;
}

static bool read_text(const char *path, arena *memory, const char **text, error *err) {
    span bytes;
    *text = NULL;
    if (path && !file_read_whole(path, LARGEST_FILE, memory, &bytes, err))
        return fail(err, ERROR_USAGE, "%s", err->message);
    *text = path ? arena_copy(memory, without_byte_order_mark(bytes), err) : NULL;
    return !path || *text;
}

bool tls_read(rpc_tls paths, arena *memory, rpc_tls *texts, error *err) {
    if (!read_text(paths.certificates, memory, &texts->certificates, err) ||
        !read_text(paths.key, memory, &texts->key, err) ||
        !read_text(paths.authorities, memory, &texts->authorities, err))
        return false;
    SSL_CTX *context = create(texts, paths, err);
    SSL_CTX_free(context);
    return context != NULL;
}

tls_context *tls_context_create(const rpc_tls *texts, error *err) {
    static const unsigned char session_name[] = "clickd";
    SSL_CTX *context = create(texts, (rpc_tls){"the certificate", "the key", "the authority"}, err);
    if (!context)
        return NULL;
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_session_id_context(context, session_name, sizeof session_name);
    SSL_CTX_set_verify(context, texts->authorities ? SSL_VERIFY_PEER : SSL_VERIFY_NONE, NULL);
    return context;
}

void tls_context_destroy(tls_context *context) {
    SSL_CTX_free(context);
}

tls_session *tls_session_create(tls_context *context) {
    return SSL_new(context);
}

bool tls_session_knows_client(const tls_session *session) {
    return SSL_get0_peer_certificate(session) && SSL_get_verify_result(session) == X509_V_OK;
}
