#include "daemon/api/rpc/handlers.h"

#include "base/log.h"

static bool parse(const char *address, network_address *parsed, error *err) {
    return address_parse(span_of(address), NO_DEFAULT_PORT, parsed, err) ||
           fail_at(err, "--admin %s", address);
}

bool admin_port_check(const char *address, const network_address *predictor, error *err) {
    network_address parsed;
    if (!parse(address, &parsed, err))
        return false;
    return parsed.port == 0 || parsed.port != predictor->port ||
           fail(err, ERROR_USAGE, "--admin %s: that port is the Predictor's; choose another",
                address);
}

rpc_server *admin_port_start(service *s, const char *address, const rpc_token *secret, error *err) {
    network_address parsed;
    if (!parse(address, &parsed, err))
        return NULL;
    /* Set before the port opens, since a status call may come at once. */
    s->process.admin_address = address_format(&parsed);
    rpc_server_options options = admin_server_options(s);
    options.address = address;
    options.token = secret;
    options.tls = s->process.access.tls;
    rpc_server *server = rpc_server_start(&options, err);
    if (!server) {
        error_add_place(err, "--admin");
        return NULL;
    }
    if (parsed.port == 0) {
        parsed.port = (unsigned)rpc_server_port(server);
        s->process.admin_address = address_format(&parsed);
    }
    log_info("taking operators' commands at %s", s->process.admin_address.text);
    access_warn_of_plain_tokens(&s->process.access, "--admin", &parsed);
    return server;
}
