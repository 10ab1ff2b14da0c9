package engine

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/pedalion/pedalion/internal/engine/jmespath"
	"github.com/pedalion/pedalion/internal/engine/template"
)

// renderAddress substitutes an API path or a URL. Data fills the segment or the query value where its token stands,
// and cannot leave it. A token at the very start is different: there the author asks for a whole address.
func renderAddress(address *template.String, scope jmespath.Scope) (string, error) {
	parts, err := address.Parts(scope)
	if err != nil {
		return "", err
	}
	text := ""
	for _, part := range parts {
		if !part.Data || text == "" {
			text += part.Text
			continue
		}
		escaped, err := escapeAfter(text, part.Text)
		if err != nil {
			return "", err
		}
		text += escaped
	}
	path, _, _ := strings.Cut(text, "?")
	if path += "/"; strings.Contains(path, "/../") || strings.Contains(path, "/./") {
		return "", fmt.Errorf("the address %q has a . or .. segment", text)
	}
	return text, nil
}

func escapeAfter(before, data string) (string, error) {
	_, afterScheme, isURL := strings.Cut(before, "://")
	switch {
	case strings.Contains(before, "?"):
		return url.QueryEscape(data), nil
	case isURL && !strings.Contains(afterScheme, "/"):
		if strings.ContainsAny(data, `/\?#@%`) {
			return "", fmt.Errorf("%q cannot be part of a host name", data)
		}
		return data, nil
	case before == "/apis/":
		// An apiVersion is two segments.
		if group, version, ok := strings.Cut(data, "/"); ok {
			return url.PathEscape(group) + "/" + url.PathEscape(version), nil
		}
	}
	return url.PathEscape(data), nil
}
