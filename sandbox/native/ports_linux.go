package native

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"strconv"
	"time"

	"emend/sandbox/internal/supervised"
	"emend/sandbox/internal/supervisor"
)

// forward joins a port of the sandbox's loopback to the same port of the host's, until ctx ends.
func forward(ctx context.Context, inner *supervised.Box, port int) error {
	files, err := inner.Call(supervisor.Listen, strconv.Itoa(port))
	for _, fd := range files {
		file := os.NewFile(uintptr(fd), "listener")
		listener, failure := net.FileListener(file)
		if err = errors.Join(err, failure, file.Close()); failure == nil {
			context.AfterFunc(ctx, func() { _ = listener.Close() })
			go accept(ctx, listener.(*net.TCPListener), port)
		}
	}
	return err
}

func accept(ctx context.Context, listener *net.TCPListener, port int) {
	for ctx.Err() == nil {
		if inside, err := listener.AcceptTCP(); err == nil {
			go relay(ctx, inside, port)
		} else if ctx.Err() == nil {
			time.Sleep(50 * time.Millisecond) // out of descriptors, for now
		}
	}
}

func relay(ctx context.Context, inside *net.TCPConn, port int) {
	defer inside.Close()
	var dialer net.Dialer
	conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		conn, err = dialer.DialContext(ctx, "tcp", net.JoinHostPort("::1", strconv.Itoa(port)))
	}
	if err != nil {
		_ = inside.SetLinger(0) // a reset is the nearest thing to a refusal
		return
	}
	outside := conn.(*net.TCPConn)
	defer outside.Close()
	defer context.AfterFunc(ctx, func() { _, _ = inside.Close(), outside.Close() })()
	done := make(chan struct{})
	go func() {
		_, _ = io.Copy(outside, inside)
		_ = outside.CloseWrite()
		close(done)
	}()
	_, _ = io.Copy(inside, outside)
	_ = inside.CloseWrite()
	<-done
}
