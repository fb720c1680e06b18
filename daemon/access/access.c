#include "daemon/access/access.h"

#include "base/log.h"
#include "base/memory.h"

static const struct {
    const char *deed, *variable;
} kinds[MOST_TOKENS] = {
    [TOKEN_PREDICT] = {"get scores", "CLICKD_PREDICT_TOKEN"},
    [TOKEN_FEEDBACK] = {"send feedback that the model learns", "CLICKD_FEEDBACK_TOKEN"},
    [TOKEN_MONITOR] = {"read the metrics and the status page", "CLICKD_MONITOR_TOKEN"},
};

void access_warn(const access_rules *rules, const char *flag, const network_address *port,
                 unsigned tokens) {
    if (address_is_loopback(port) || (rules->tls && rules->tls->authorities))
        return;
    bool asks_for_one = false;
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        bool applies = tokens >> kind & 1;
        asks_for_one |= applies && rules->tokens.items[kind];
        if (applies && !rules->tokens.items[kind])
            log_warning("%s %s is open to other machines, and anyone there may %s; set %s", flag,
                        address_format(port).text, kinds[kind].deed, kinds[kind].variable);
    }
    if (asks_for_one && !rules->tls)
        log_warning("%s %s has no TLS, so whoever sees its traffic can read the tokens; give "
                    "--tls-cert and --tls-key",
                    flag, address_format(port).text);
}
