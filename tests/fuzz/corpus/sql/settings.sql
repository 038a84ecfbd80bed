SELECT set_config('search_path', ' "a""b" , $user,pg_temp', true), set_config('statement_timeout', '1.5 min', true), current_schema
