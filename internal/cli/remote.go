package cli

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/web/api"
	"github.com/sluice/sluice/internal/web/client"
)

const passwordVariable = "SLUICE_PASSWORD"

// remote is the flags of every command that talks to a running broker. None takes
// a password, since other users of the machine can read a process's arguments.
type remote struct {
	Server       string `group:"Connection" short:"s" env:"SLUICE_SERVER" default:"${http}" placeholder:"URL" help:"The broker's HTTP address: a URL, host:port, or a port. The default is ${default}."`
	User         string `group:"Connection" short:"u" env:"SLUICE_USER" placeholder:"NAME" help:"Who to log in as. The password comes from --password-file, SLUICE_PASSWORD or a prompt."`
	PasswordFile string `group:"Connection" env:"SLUICE_PASSWORD_FILE" placeholder:"FILE" help:"A file whose first line is the password."`
	CA           string `group:"Connection" name:"ca" env:"SLUICE_CA" placeholder:"FILE" help:"PEM certificates to trust in place of the system's. It makes https the default."`
}

// namespaced is remote for the commands that name streams.
type namespaced struct {
	remote
	Namespace string `group:"Connection" env:"SLUICE_NAMESPACE" placeholder:"NAME" help:"/ by default, redis:N for another Redis database, or vhost:NAME."`
}

func (n *namespaced) in() api.In { return api.In{Namespace: n.Namespace} }

// connect may ask for a password. It sends nothing yet.
func (r *remote) connect(ctx context.Context, t *terminal) (*client.Client, error) {
	base, err := r.base()
	if err != nil {
		return nil, err
	}
	const dialTime, idleConnections = 10 * time.Second, 16
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: dialTime}).DialContext,
		TLSHandshakeTimeout: dialTime, ExpectContinueTimeout: time.Second, MaxIdleConnsPerHost: idleConnections,
	}
	roots, err := readAuthorities(r.CA)
	if err != nil {
		return nil, err
	}
	transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	password, err := r.password(ctx, t)
	return &client.Client{Base: base, Transport: transport, User: r.User, Password: password}, err
}

func (r *remote) base() (string, error) {
	address := r.Server
	if address != "" && strings.Trim(address, "0123456789") == "" {
		address = net.JoinHostPort("127.0.0.1", address)
	}
	if !strings.Contains(address, "://") {
		scheme := "http://"
		if r.CA != "" {
			scheme = "https://"
		}
		address = scheme + address
	}
	// The errors do not repeat the address, which may have a password in it.
	switch u, err := url.Parse(address); {
	case err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || u.RawQuery != "" || u.Fragment != "":
		return "", usagef("--server takes an http or https URL, host:port, or a port")
	case u.User != nil:
		return "", usagef("--server takes no login; use --user, and %s or --password-file", passwordVariable)
	}
	return strings.TrimRight(address, "/"), nil
}

func (r *remote) password(ctx context.Context, t *terminal) (string, error) {
	switch given := os.Getenv(passwordVariable); {
	case r.User == "":
		return "", nil
	case r.PasswordFile != "":
		return readPasswordFile(r.PasswordFile)
	case given != "":
		return given, nil
	case !t.interactive():
		return "", usagef("there is no terminal to ask for the password of %s; set %s or --password-file", r.User, passwordVariable)
	}
	return t.askSecret(ctx, fmt.Sprintf("Password for %s: ", r.User))
}

func readPasswordFile(path string) (string, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return "", usagef("the password file: %w", err)
	}
	line, _, _ := strings.Cut(strings.TrimPrefix(string(text), byteOrderMark), "\n")
	return strings.TrimSuffix(line, "\r"), nil
}

// readAuthorities takes the value of --ca. With none it returns nil, which stands for the system's.
func readAuthorities(path string) (*x509.CertPool, error) {
	if path == "" {
		return nil, nil
	}
	pem, err := os.ReadFile(path)
	if err != nil {
		return nil, usagef("--ca: %w", err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(bytes.TrimPrefix(pem, []byte(byteOrderMark))) {
		return nil, usagef("--ca: %s holds no PEM certificate", path)
	}
	return roots, nil
}
