package web

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/auth"
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/units"
	"github.com/sluice/sluice/internal/web/api"
)

// These limits are listed in docs/http.md.
const (
	maxItems     = api.MaxItems
	maxWait      = time.Minute
	maxReply     = 4 << 20
	transferTime = time.Minute
	// maxJSON is for every body that carries no messages.
	maxJSON = 1 << 20
	// maxValues bounds what JSON decodes into, which can be far larger than itself.
	maxValues = 100 * maxItems
)

// fields is those of a struct, with those of the structs that it embeds in their place.
func fields(t reflect.Type) []reflect.StructField {
	return slices.DeleteFunc(reflect.VisibleFields(t), func(f reflect.StructField) bool { return f.Anonymous })
}

func inJSON(f reflect.StructField) bool { return f.Tag.Get("json") != "-" }

// decode fills a request, which in points to, from the path, the query and the body.
func (c *call) decode(in reflect.Value) error {
	query, err := url.ParseQuery(c.request.URL.RawQuery)
	if err != nil {
		return invalid("the query is malformed: %v", err)
	}
	var raw reflect.Value
	all := fields(in.Type().Elem())
	for _, f := range all {
		var texts []string
		name, field := cmp.Or(f.Tag.Get("path"), f.Tag.Get("query")), in.Elem().FieldByIndex(f.Index)
		switch {
		case f.Tag.Get("path") != "":
			texts = []string{strings.TrimPrefix(c.request.PathValue(name), "=")}
		case name != "":
			texts = query[name]
			delete(query, name)
		case f.Tag.Get("body") != "":
			raw = field
		}
		for _, text := range texts {
			if name == "namespace" {
				if text, err = auth.ParseNamespace(text); err != nil {
					return invalid("%v", err)
				}
			}
			if err := setField(field, text); err != nil {
				return invalid("%s takes %s, not %.40q", name, err, text)
			}
		}
	}
	for name := range query {
		return invalid("%.40q is not a parameter of this request", name)
	}
	if raw.IsValid() {
		body, err := c.readBody(c.engine.MaxMessageSize())
		raw.SetBytes(body)
		return err
	} else if slices.ContainsFunc(all, inJSON) {
		return c.decodeJSON(in)
	}
	return c.expectNoBody()
}

// expectNoBody refuses one, since a purge that ignored {"limit": 1} would remove more than was meant.
func (c *call) expectNoBody() error {
	body, err := c.readBody(maxJSON)
	if text := string(bytes.TrimSpace(body)); text != "" && text != "{}" {
		return invalid("this request takes no body; its parameters, if it has any, go in the query")
	}
	return err
}

// setField fails with what the field takes.
func setField(field reflect.Value, text string) error {
	switch field.Kind() {
	case reflect.Pointer:
		field.Set(reflect.New(field.Type().Elem()))
		return setField(field.Elem(), text)
	case reflect.Slice:
		field.Set(reflect.Append(field, reflect.ValueOf(text)))
	case reflect.String:
		field.SetString(text)
	case reflect.Bool:
		on, err := strconv.ParseBool(text)
		if field.SetBool(on); err != nil {
			return errors.New("true or false")
		}
	default:
		n, err := strconv.ParseUint(text, 10, 62)
		if field.Set(reflect.ValueOf(n).Convert(field.Type())); err != nil {
			return errors.New("a whole number from 0 on")
		}
	}
	return nil
}

func (c *call) decodeJSON(in reflect.Value) error {
	limit := int64(maxJSON)
	isBatch := in.Type() == reflect.TypeFor[*api.PublishBatch]()
	if isBatch {
		limit += 2 * c.engine.MaxMessageSize()
	}
	body, err := c.readBody(limit)
	if err != nil || len(body) == 0 {
		return err
	}
	if !utf8.Valid(body) { // the decoder would replace those bytes, and change a message
		return invalid("the body is not UTF-8; other bytes go in base64")
	}
	if countValues(body) > maxValues {
		return fmt.Errorf("%w: the body has over %d values", engine.ErrTooLarge, maxValues)
	}
	body = bytes.TrimPrefix(body, []byte("\uFEFF"))
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(in.Interface()); err != nil {
		return invalid("the body is not the JSON that this request takes: %.200s", err)
	}
	if _, err := decoder.Token(); err != io.EOF {
		return invalid("the body has more after its JSON")
	}
	if isBatch && hasNullMessage(body) {
		return invalid("a message is null; an empty one is {}")
	}
	return nil
}

// hasNullMessage finds what the decoder takes for an empty message.
func hasNullMessage(batch []byte) bool {
	var outline struct{ Messages []*struct{} }
	return bytes.Contains(batch, []byte("null")) && json.Unmarshal(batch, &outline) == nil && slices.Contains(outline.Messages, nil)
}

// countValues counts the elements of all arrays and objects, roughly.
func countValues(body []byte) (count int) {
	for i, quoted := 0, false; i < len(body); i++ {
		switch c := body[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case c == ',' && !quoted:
			count++
		}
	}
	return count
}

// readBody charges the memory budget for what arrives, beyond a small body. At the
// end it lifts the deadline, whose passing would cancel a request that waits.
func (c *call) readBody(limit int64) ([]byte, error) {
	const free = 64 << 10
	tooLarge := fmt.Errorf("%w: the body is over the limit of %v", engine.ErrTooLarge, units.Size(limit))
	if c.request.ContentLength > limit {
		return nil, tooLarge
	}
	control := http.NewResponseController(c.writer)
	_ = control.SetReadDeadline(time.Now().Add(transferTime)) // unsupported only without a connection
	var body bytes.Buffer
	for step := int64(free); ; step = min(int64(body.Len()), limit+1-int64(body.Len())) {
		if body.Len() > 0 {
			if !c.engine.Memory().Arriving().TryCharge(step - 1) {
				return nil, fmt.Errorf("%w: there is no room for a body this large", engine.ErrNoMemory)
			}
			c.charged += step - 1
		}
		switch _, err := io.CopyN(&body, c.request.Body, step); {
		case int64(body.Len()) > limit:
			return nil, tooLarge
		case err == io.EOF:
			_ = control.SetReadDeadline(time.Time{})
			return body.Bytes(), nil
		case err != nil:
			return nil, invalid("the body could not be read: %v", err)
		}
	}
}

func parseDuration(name, text string) (time.Duration, error) {
	d, err := units.ParseDuration(cmp.Or(text, "0"))
	if err != nil {
		return 0, invalid("%s: %v", name, err)
	}
	return d, nil
}

func checkCount(what string, n int) error {
	if n > maxItems {
		return fmt.Errorf("%w: %s is %d, over the limit of %d", engine.ErrTooLarge, what, n, maxItems)
	}
	return nil
}
