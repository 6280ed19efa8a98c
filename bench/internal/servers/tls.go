package servers

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/sluice/sluice/bench/internal/resp"
	"github.com/sluice/sluice/bench/internal/suite"
	"github.com/sluice/sluice/bench/internal/wire"
	"github.com/sluice/sluice/interop/peers"
)

const certFile, keyFile = "cert.pem", "key.pem"

// OverTLS returns Sluice and synced Redis, if they are among the servers, speaking RESP only over TLS.
func OverTLS(servers []Server) (secured []Server) {
	programs := map[string]tlsProgram{suite.Subject: sluiceOverTLS, redisSync: redisOverTLS}
	for _, s := range servers {
		if program, ok := programs[s.Name]; ok {
			s.TLS = &tls.Config{ServerName: peers.Host}
			s.start = program.starter(s.TLS)
			secured = append(secured, s)
		}
	}
	return secured
}

// A tlsProgram says how to run a server on the certificate in dir. The usual
// starters will not do, because they wait for an answer in the clear.
type tlsProgram func(ctx context.Context, dir string, args []string) (peers.Program, error)

func sluiceOverTLS(ctx context.Context, dir string, args []string) (peers.Program, error) {
	binary, err := peers.BuildSluice(ctx)
	return peers.Program{Path: binary, Args: func(port string) []string {
		return slices.Concat([]string{
			"serve", "--data", filepath.Join(dir, "data"), "--resp", net.JoinHostPort(peers.Host, port), "--kafka", "off", "--amqp", "off", "--http", "off",
			"--tls-cert", filepath.Join(dir, certFile), "--tls-key", filepath.Join(dir, keyFile),
		}, args)
	}}, err
}

func redisOverTLS(ctx context.Context, dir string, args []string) (peers.Program, error) {
	bin, err := peers.RedisPrograms(ctx)
	return peers.Program{Path: filepath.Join(bin, "redis-server"), Args: func(port string) []string {
		return slices.Concat([]string{
			"--dir", dir, "--bind", peers.Host, "--port", "0", "--tls-port", port, "--tls-auth-clients", "no",
			"--tls-cert-file", filepath.Join(dir, certFile), "--tls-key-file", filepath.Join(dir, keyFile),
		}, args)
	}}, err
}

// starter gives each start a new certificate, and has client trust it.
func (p tlsProgram) starter(client *tls.Config) peers.Starter {
	return func(ctx context.Context, dir string, args ...string) (*peers.Process, error) {
		program, err := p(ctx, dir, args)
		if err != nil {
			return nil, err
		}
		if client.RootCAs, err = selfSign(dir); err != nil {
			return nil, err
		}
		program.Ready = func(addr string) error {
			c, err := wire.DialTLS(ctx, addr, wire.IdleBuffer, client)
			if err != nil {
				return err
			}
			defer c.Close()
			return resp.Conn{Conn: c}.Ping()
		}
		return peers.Start(ctx, program)
	}
}

func selfSign(dir string) (*x509.CertPool, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{NotAfter: time.Now().Add(24 * time.Hour), IPAddresses: []net.IP{net.ParseIP(peers.Host)}}
	cert, certErr := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	if err := errors.Join(certErr, err); err != nil {
		return nil, err
	}
	certPEM, roots := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), x509.NewCertPool()
	roots.AppendCertsFromPEM(certPEM)
	return roots, errors.Join(
		os.WriteFile(filepath.Join(dir, certFile), certPEM, 0o600),
		os.WriteFile(filepath.Join(dir, keyFile), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600))
}
