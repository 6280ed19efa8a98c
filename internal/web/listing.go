package web

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/glob"
	"github.com/sluice/sluice/internal/web/api"
)

func matches(page *api.Page, texts ...string) bool {
	const maxPattern = 256
	return slices.ContainsFunc(texts, func(text string) bool {
		if len(page.Match) <= maxPattern && strings.ContainsAny(page.Match, "*?") {
			return glob.Match(page.Match, text)
		}
		return strings.Contains(text, page.Match)
	})
}

// pageOf shows those of all that a page picks. It is never nil.
func pageOf[T, Shown any](page *api.Page, all []T, show func(*T) Shown) ([]Shown, error) {
	all = all[min(page.Skip, len(all)):]
	shown := make([]Shown, min(len(all), cmp.Or(page.Limit, 100), maxItems))
	for i := range shown {
		shown[i] = show(&all[i])
	}
	return shown, checkCount("limit", page.Limit)
}

// each is never nil.
func each[T, Shown any](all []T, show func(T) Shown) []Shown {
	shown := make([]Shown, len(all))
	for i, item := range all {
		shown[i] = show(item)
	}
	return shown
}
