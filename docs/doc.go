// Package docs is the manual. Its tests keep the pages true.
package docs
