/* "HOST:PORT", with an IPv6 host in brackets. */
#pragma once

#include "base/error.h"
#include "base/span.h"

typedef struct {
    char host[256];
    unsigned port;
} network_address;

typedef struct {
    char text[272];
} address_text;

enum { NO_DEFAULT_PORT = 0 };

/* The error, an ERROR_USAGE, does not repeat the text. */
bool address_parse(span text, unsigned default_port, network_address *address, error *err);
address_text address_format(const network_address *address);

/* Whether only this machine can reach the address. False for a name that is not found. */
bool address_is_loopback(const network_address *address);
