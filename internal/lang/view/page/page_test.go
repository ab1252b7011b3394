package page_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/tranquil/tranquil/internal/lang/view/page"
)

func TestDocumentsAreCompleted(t *testing.T) {
	ours := regexp.MustCompile(`(?s)<meta charset.*?</style>`)
	for document, want := range map[string]string{
		"<p>x</p>":           `<html lang="ja"><head>…<title>a&lt;b</title></head><body><p>x</p></body></html>`,
		"":                   `<html lang="ja"><head>…<title>a&lt;b</title></head><body></body></html>`,
		"<header>x</header>": `<html lang="ja"><head>…<title>a&lt;b</title></head><body><header>x</header></body></html>`,
		"<body>x</body>":     `<html lang="ja"><head>…<title>a&lt;b</title><body>x</body>`,
		"<!DOCTYPE html>\n<!-- <head> --><HTML lang=de><HEAD><TITLE>t</TITLE></HEAD>x": `<HTML lang=de><head>…<TITLE>t</TITLE></HEAD>x`,
	} {
		got := strings.ReplaceAll(ours.ReplaceAllString(string(page.Plain([]byte(">"), []byte(document), "a<b", "ja")), "…"), "\n", "")
		if got != "><!doctype html>"+want {
			t.Errorf("%q\n got: %s\nwant: %s", document, got, want)
		}
	}
}

func TestBuiltinsAreSmallAndSelfContained(t *testing.T) {
	outside := regexp.MustCompile(`\bsrc=|<link|@import|url\(|fetch\(|innerHTML`)
	for _, name := range page.BuiltinNames {
		html, found := page.Builtin(name)
		if t.Logf("%s: %d bytes", name, len(html)); !found || len(html) >= 30_000 || outside.Match(html) {
			t.Errorf("%s: found %v, %d bytes, holds %q", name, found, len(html), outside.Find(html))
		}
	}
	if _, found := page.Builtin("pie"); found {
		t.Error("an unknown view was found")
	}
}
