package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/auth"
	"github.com/sluice/sluice/internal/web/api"
	"github.com/sluice/sluice/internal/web/client"
	"github.com/sluice/sluice/server"
)

// onStream is the start of every command about one stream.
type onStream struct {
	Stream string `arg:"" help:"The stream's name."`
	format
	namespaced
}

func (o *onStream) ref() api.StreamRef { return api.StreamRef{In: o.in(), Stream: o.Stream} }

// open connects and looks the stream up. The client is usable even if that is missing.
func (o *onStream) open(ctx context.Context, t *terminal) (*client.Client, api.Stream, error) {
	broker, err := o.connect(ctx, t)
	if err != nil {
		return nil, api.Stream{}, err
	}
	stream, err := broker.Stream(ctx, o.ref())
	if client.Code(err) == "not_found" {
		err = fmt.Errorf("%w; to see which there are, run: %s", err, o.suggest(o.Namespace, "stream list", nil))
	}
	return broker, stream, err
}

// onGroup is the start of every command about one group.
type onGroup struct {
	onStream
	Group string `arg:"" help:"The group's name."`
}

func (o *onGroup) ref() api.GroupRef {
	return api.GroupRef{StreamRef: o.onStream.ref(), Group: o.Group}
}

// open connects and looks the group up.
func (o *onGroup) open(ctx context.Context, t *terminal) (*client.Client, api.Group, error) {
	broker, _, err := o.onStream.open(ctx, t)
	if err != nil {
		return broker, api.Group{}, err
	}
	group, err := broker.Group(ctx, o.ref())
	if client.Code(err) == "not_found" {
		err = fmt.Errorf("%w; to see which there are, run: %s", err, o.suggest(o.Namespace, "group list", []string{o.Stream}))
	}
	return broker, group, err
}

// suggest writes a command that can be pasted into the same shell, and reaches the same broker.
func (r *remote) suggest(namespace, command string, args []string, flags ...string) string {
	for _, f := range []struct{ name, value, variable, standard string }{
		{"--namespace", namespace, "SLUICE_NAMESPACE", auth.DefaultNamespace}, {"--server", r.Server, "SLUICE_SERVER", server.DefaultHTTP},
		{"--user", r.User, "SLUICE_USER", ""}, {"--password-file", r.PasswordFile, "SLUICE_PASSWORD_FILE", ""}, {"--ca", r.CA, "SLUICE_CA", ""},
	} {
		if implied := os.Getenv(f.variable); f.value != "" && f.value != implied && (implied != "" || f.value != f.standard) {
			flags = append(flags, f.name, f.value)
		}
	}
	words := slices.Concat(args, flags)
	if slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") }) {
		words = slices.Concat(flags, []string{"--"}, args)
	}
	line := "sluice " + command
	for _, word := range words {
		line += " " + shellWord(word)
	}
	return line
}

// messageIDs is the end of every command about some messages.
type messageIDs struct {
	IDs       []string `arg:"" name:"id" help:"The messages' IDs, such as 1700000000000-0."`
	Partition *uint16  `short:"p" placeholder:"N" help:"Their partition, if the stream has several."`
}

// refs does not guess the partition, since an ID can be in more than one.
func (m *messageIDs) refs(s *api.Stream) ([]api.Ref, error) {
	if m.Partition == nil && s.Partitions > 1 {
		return nil, usagef("%s has %d partitions; name one with --partition", s.Name, s.Partitions)
	}
	refs := make([]api.Ref, len(m.IDs))
	for i, id := range m.IDs {
		if refs[i].ID = id; m.Partition != nil {
			refs[i].Partition = int(*m.Partition)
		}
	}
	return refs, nil
}
