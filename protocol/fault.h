/* The errors that the API answers with. They are the codes of a `struct error`. */
#pragma once

#include "base/error.h"

#define FAULTS(X) /* code, name on the wire, HTTP status */                                        \
    X(FAULT_INVALID_INPUT, "InvalidInputException", 400)                                           \
    X(FAULT_LIMIT_EXCEEDED, "LimitExceededException", 400)                                         \
    X(FAULT_SERIALIZATION, "SerializationException", 400)                                          \
    X(FAULT_ACCESS_DENIED, "AccessDeniedException", 403)                                           \
    X(FAULT_INVALID_SIGNATURE, "InvalidSignatureException", 403)                                   \
    X(FAULT_MISSING_AUTHENTICATION, "MissingAuthenticationTokenException", 403)                    \
    X(FAULT_UNRECOGNIZED_CLIENT, "UnrecognizedClientException", 403)                               \
    X(FAULT_NOT_FOUND, "ResourceNotFoundException", 404)                                           \
    X(FAULT_UNKNOWN_OPERATION, "UnknownOperationException", 404)                                   \
    X(FAULT_REQUEST_TIMEOUT, "RequestTimeoutException", 408)                                       \
    X(FAULT_ALREADY_EXISTS, "ResourceAlreadyExistsException", 409)                                 \
    X(FAULT_IN_USE, "ResourceInUseException", 409)                                                 \
    X(FAULT_TOKEN_MISMATCH, "IdempotentParameterMismatchException", 409)                           \
    X(FAULT_THROTTLING, "ThrottlingException", 429)                                                \
    X(FAULT_INTERNAL, "InternalException", 500)                                                    \
    X(FAULT_UNAVAILABLE, "ServiceUnavailableException", 503)

/* In a message, these words tell a client that it can safely try again. */
#define NOTHING_STORED "Nothing was stored"

enum fault {
    FAULT_BASE = 1000, /* Above every errno. */
#define X(code, name, status) code,
    FAULTS(X)
#undef X
};

/* Any other code, such as an errno, is reported as FAULT_INTERNAL. */
const char *fault_name(int code);
unsigned fault_status(int code);
