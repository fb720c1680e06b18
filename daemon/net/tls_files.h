#pragma once

/* PEM texts. To a server, `authorities` are those of its clients, which then need a certificate. To
 * a client they are those of the server, and the other two are optional. */
typedef struct {
    const char *certificates, *key, *authorities;
} rpc_tls;
