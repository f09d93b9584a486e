/* The system calls that a listener makes. */
#include "tests/sim/machine/socket_calls.h"

#include <arpa/inet.h>
#include <errno.h>

#include "tests/sim/machine/fake.h"

struct endpoint endpoint_from_address(const struct sockaddr *address) {
    const struct sockaddr_in *in = (const struct sockaddr_in *)address;
    ASSERT(address->sa_family == AF_INET);
    uint32_t ip = in->sin_addr.s_addr;
    bool is_own = ip == htonl(INADDR_ANY) || ip == htonl(INADDR_LOOPBACK);
    return (struct endpoint){is_own ? host_current() : host_at(ip), ntohs(in->sin_port)};
}

socklen_t endpoint_to_address(struct endpoint endpoint, struct sockaddr *ret) {
    *(struct sockaddr_in *)ret = (struct sockaddr_in){
        .sin_family = AF_INET,
        .sin_port = htons(endpoint.port),
        .sin_addr.s_addr = inet_addr(endpoint.host->address),
    };
    return sizeof(struct sockaddr_in);
}

FAKE(int, socket)(int family, int type, int protocol) {
    return descriptor_add((struct descriptor){.socket = net_socket()});
}

FAKE(int, setsockopt)(int fd, int level, int option, const void *value, socklen_t size) {
    descriptor_get(fd);
    return 0;
}

FAKE(int, bind)(int fd, __CONST_SOCKADDR_ARG address, socklen_t size) {
    struct endpoint wanted = endpoint_from_address(address.__sockaddr__);
    errno = wanted.host == host_current() ? -net_bind(descriptor_get(fd)->socket, wanted.port)
                                          : EADDRNOTAVAIL;
    return errno ? -1 : 0;
}

FAKE(int, getsockname)(int fd, __SOCKADDR_ARG ret, socklen_t *size) {
    *size = endpoint_to_address(descriptor_get(fd)->socket->local, ret.__sockaddr__);
    return 0;
}

FAKE(int, listen)(int fd, int backlog) {
    net_listen(descriptor_get(fd)->socket);
    return 0;
}

FAKE(int, accept4)(int fd, __SOCKADDR_ARG ret, socklen_t *size, int flags) {
    struct socket *s = net_accept(descriptor_get(fd)->socket);
    if (!s) {
        errno = EAGAIN;
        return -1;
    }
    if (size)
        *size = endpoint_to_address(s->remote, ret.__sockaddr__);
    return descriptor_add((struct descriptor){.socket = s});
}
