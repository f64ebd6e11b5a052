-- What is left of a telling line once its times, ids, addresses, paths and numbers are masked?
-- One row per line.
-- Columns: headline, signature.
SELECT
    headline,
    headline
        .regexp_replace('\d{4}-\d\d-\d\d([T ][\d:.,]+(Z|[+-]\d\d:?\d\d)?)?', '<time>', 'g')
        .regexp_replace('\b\d\d?:\d\d:\d\d([.,]\d+)?', '<time>', 'g')
        .regexp_replace('\b[a-z][a-z0-9+]*://[^\s''"<>)]+', '<url>', 'g')
        .regexp_replace('([A-Za-z]:|[\w.~-]*)([\\/][\w.@+~-]+){2,}|[\w.-]*[\\/][\w-]+\.\w+', '<path>', 'g')
        .regexp_replace('\b\d{1,3}(\.\d{1,3}){3}(:\d+)?\b|\b0x[0-9a-fA-F]+\b|@[0-9a-f]{5,8}\b', '<address>', 'g')
        .regexp_replace('(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}', '<id>', 'g')
        .regexp_replace('(?i)(\b|_)([0-9a-f]{7,}|[a-f]*\d[0-9a-f]{3,}|[a-z]*\d+[a-z]+\d[a-z0-9]*)\b', '\1<n>', 'g')
        .regexp_replace('\d+([.,]\d+)*', '<n>', 'g')
        .regexp_replace('<n> ?(ns|[uµm]s|s|seconds?|m|min)\b', '<time>', 'g')
        .regexp_replace('\s+', ' ', 'g')
        .trim() AS signature
FROM (SELECT DISTINCT headline FROM headlines)
