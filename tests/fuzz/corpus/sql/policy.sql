CREATE POLICY p ON sales TO a, PUBLIC USING (current_user = 'a') WITH CHECK (EXISTS (SELECT 1 FROM sales))
